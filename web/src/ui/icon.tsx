const PATHS = {
  overview: "M2.5 2.5h4.5v6H2.5zM9.5 2.5h4v3.5h-4zM9.5 8.5h4v5h-4zM2.5 11h4.5v2.5H2.5z",
  timeline: "M2 4h7M5 8h9M3 12h3M9 12h4",
  operators: "M12 3H4l4.5 5L4 13h8",
  kernels:
    "M4 4h8v8H4zM6.5 1.5V4M9.5 1.5V4M6.5 12v2.5M9.5 12v2.5M1.5 6.5H4M1.5 9.5H4M12 6.5h2.5M12 9.5h2.5",
  distributed: "M6 2h4v3.5H6zM1.5 10.5h4V14h-4zM10.5 10.5h4V14h-4zM8 5.5V8M3.5 10.5V8h9v2.5",
  memory: "M2 13.5h12M2 11l3-1 2.5-7 3 6L14 10",
  modules: "M2.5 3h11M5 3v10h8.5M5 8h8.5",
  whatif:
    "M2 5h6M11 5h3M2 11h3M8 11h6M9.5 3.5a1.5 1.5 0 100 3 1.5 1.5 0 000-3zM6.5 9.5a1.5 1.5 0 100 3 1.5 1.5 0 000-3z",
  history: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 4.5V8l2.5 1.5",
  serving: "M2.5 3h11v7.5H7.5L4.5 13v-2.5h-2zM5.5 6.75h5",
  hang: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.4v.2",
  copy: "M5.5 5.5h8v8h-8zM2.5 10.5v-8h8",
  compare: "M2.5 5h11L11 2.5M13.5 11h-11L5 13.5",
  tables: "M2 3h12v10H2zM2 6.5h12M6 6.5V13",
  sql: "M2.5 4l4 4-4 4M8.5 12h5",
  theme: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 2v12M8 5.5h5.4M8 8h6M8 10.5h5.4",
  download: "M8 2v8M5 7.5l3 3 3-3M3 13.5h10",
  close: "M4 4l8 8M12 4l-8 8",
  left: "M10 3.5L5.5 8l4.5 4.5",
  right: "M6 3.5L10.5 8 6 12.5",
  down: "M3.5 6L8 10.5 12.5 6",
  up: "M3.5 10L8 5.5l4.5 4.5",
  check: "M3 8.5l3.5 3.5L13 4.5",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
