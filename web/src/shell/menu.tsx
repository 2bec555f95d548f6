import { screenLink } from "../data/links";
import { currentRun } from "../data/store";
import { Icon } from "../ui/icon";
import { currentScreen, SCREENS, type Screen } from "./screens";
import { theme, toggleTheme } from "./theme";

function Entry({ screen }: { screen: Screen }) {
  const applies = screen.useApplies?.(currentRun.value) ?? true;
  const isCurrent = screen === currentScreen();
  if (!applies && !isCurrent) return null;
  return (
    <a href={screenLink(screen.id)} aria-label={screen.title} aria-current={isCurrent && "page"}>
      <Icon name={screen.id} />
      <span>{screen.title}</span>
    </a>
  );
}

export function Menu() {
  const groups = [...new Set(SCREENS.map((screen) => screen.group))];
  const other = theme.value === "dark" ? "Light theme" : "Dark theme";
  return (
    <nav class="menu" aria-label="Screens">
      <div class="brand">
        <svg viewBox="0 0 20 20" aria-hidden="true">
          <rect x="1" y="2" width="9" height="4" rx="1" fill="var(--c-operator)" />
          <rect x="5" y="8" width="11" height="4" rx="1" fill="var(--c-compute)" />
          <rect x="11" y="14" width="8" height="4" rx="1" fill="var(--c-comm)" />
        </svg>
        <span>Stepscope</span>
      </div>
      {groups.map((group) => (
        <div class="menu-group" key={group}>
          {SCREENS.filter((screen) => screen.group === group).map((screen) => (
            <Entry key={screen.id} screen={screen} />
          ))}
        </div>
      ))}
      <button type="button" aria-label={other} onClick={toggleTheme}>
        <Icon name="theme" />
        <span>{other}</span>
      </button>
    </nav>
  );
}
