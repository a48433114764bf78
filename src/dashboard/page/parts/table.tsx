import type { ComponentChildren, JSX } from "preact";

/** At phone width each row becomes a card, whose cells take their labels from `data-label`. */
export function Table({ columns, rows }: { columns: string[]; rows: ComponentChildren[][] }): JSX.Element {
  return (
    <table class="rows">
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column} scope="col">
              {column}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((cells, row) => (
          <tr key={row}>
            {cells.map((cell, index) => (
              <td key={columns[index]} data-label={columns[index]}>
                <span>{cell}</span>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
