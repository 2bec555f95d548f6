import { computed, effect, signal } from "@preact/signals";

const KEY = "stepscope-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = signal(system.matches ? "dark" : "light");
const choice = signal<string | null>(null);

export const theme = computed(() => choice.value ?? systemTheme.value);

/** Browsers may deny storage, above all to files. The choice then lasts until the page closes. */
function withStorage(use: (storage: Storage) => void): void {
  try {
    use(localStorage);
  } catch {}
}

export function followTheme(): void {
  withStorage((storage) => {
    choice.value = storage.getItem(KEY);
  });
  system.addEventListener("change", () => {
    systemTheme.value = system.matches ? "dark" : "light";
  });
  effect(() => {
    document.documentElement.dataset.theme = theme.value;
  });
}

/** Toggling back to the system's theme follows the system again. */
export function toggleTheme(): void {
  const next = theme.value === "dark" ? "light" : "dark";
  choice.value = next === systemTheme.value ? null : next;
  withStorage((storage) => (choice.value ? storage.setItem(KEY, next) : storage.removeItem(KEY)));
}
