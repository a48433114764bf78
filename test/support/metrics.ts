/** One scrape. `value` sums the series of a metric whose labels hold `label`, and is NaN if there is none. */
export async function scrape(api: string, token: string) {
  const response = await fetch(`${api}/metrics`, { headers: { authorization: `Bearer ${token}` } });
  const text = await response.text();
  const value = (name: string, label = "") => {
    const series = text.split("\n").filter((line) => line.split(/[{ ]/)[0] === name && line.includes(label));
    return series.length === 0 ? Number.NaN : series.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
  };
  return { status: response.status, text, value };
}
