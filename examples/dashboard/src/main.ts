import "./style.css";
import { baseUrl, report } from "./client";
import { showBars, showHistogram, showStates, showTrend } from "./history";
import { follow } from "./live";

addEventListener("unhandledrejection", (event) => {
  if (event.reason.name === "AbortError") event.preventDefault();
  else report(`${baseUrl}: ${event.reason.message}`);
});

for (const fill of [showTrend, showBars, showStates, showHistogram, follow]) void fill();
