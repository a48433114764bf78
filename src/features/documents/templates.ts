import type { DocumentFields } from "./document.js";

export interface Template {
  deciders: string[];
  documents: DocumentFields[];
}

function page(name: string, owner: string, title: string, purpose: string): DocumentFields {
  return { path: `active/${name}.md`, owner, text: `# ${title}\n\n${purpose}\n` };
}

/** Two nodes that apply a template offline write equal documents, which are no conflict. */
export const TEMPLATES = {
  ops: {
    deciders: ["architect"],
    documents: [
      page("now", "pm", "Now", "The work in progress: each task, who has it, and its next step."),
      page("blockers", "pm", "Blockers", "What stops work: since when, and who can clear it."),
      page("priorities", "strategist", "Priorities", "What matters most, in order."),
      page("risks", "sentinel", "Risks", "What could go wrong: how likely, how bad, and what is being done."),
      page("improvements", "improver", "Improvements", "Changes to how the fleet works, proposed and under way."),
      { ...page("inbox", "router", "Inbox", "New requests. Anyone appends; the router hands them out."), open: true },
      page("coherence-metrics", "evaluator", "Coherence metrics", "How well the agents' views of the work agree."),
    ],
  },
} satisfies Record<string, Template>;

export type TemplateName = keyof typeof TEMPLATES;
export const TEMPLATE_NAMES = Object.keys(TEMPLATES) as [TemplateName];
