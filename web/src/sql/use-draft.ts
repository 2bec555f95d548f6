import { useLayoutEffect, useState } from "preact/hooks";

const KEY = "stepscope.draft";

interface Draft {
  text: string;
  /** The query that the address had while it was typed. */
  base: string;
}

// A page in a frame may be refused storage. The draft then lasts until a reload.
let kept: Draft | null = null;
try {
  kept = JSON.parse(sessionStorage.getItem(KEY) ?? "null");
} catch {}

function keep(draft: Draft): void {
  kept = draft;
  try {
    sessionStorage.setItem(KEY, JSON.stringify(draft));
  } catch {}
}

/** The text in the box. It outlives the screen, and gives way only to a link with another query. */
export function useDraft(query: string, example: string): [string, (text: string) => void] {
  const [text, setText] = useState(example);
  const change = (next: string): void => {
    keep({ text: next, base: query });
    setText(next);
  };
  useLayoutEffect(() => {
    if (query && query !== kept?.base) change(query);
    else setText(kept?.text ?? example);
  }, [query]);
  return [text, change];
}
