import "./theme.css";
import "./ui/ui.css";
import { render } from "preact";
import { watchTraces } from "./data/store";
import { App } from "./shell/app";
import { followTheme } from "./shell/theme";

followTheme();
watchTraces();
const root = document.getElementById("app");
if (root) render(<App />, root);
