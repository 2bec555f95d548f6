// The changes in What if that bear on a finding.
import { type Row, textIn } from "../../data/rows";
import type { Changes } from "../../protocol";

export interface Cure {
  /** Completes "What if". */
  label: string;
  changes: Changes;
}

const BALANCE: Cure = { label: "the work were even", changes: { balance: "1" } };
const NETWORK: Cure = { label: "transfers took half the time", changes: { comm: "0.5" } };
const HOST: Cure = { label: "the host took half the time", changes: { host: "0.5" } };

const BY_KIND: Record<string, Cure> = {
  imbalance: BALANCE,
  pipeline_imbalance: BALANCE,
  exposed_comm: NETWORK,
  launch_bound: HOST,
  python_overhead: HOST,
};

/** The evidence whose subject is the name of an event. */
const NAMING_KEYS = ["extra_host_ns", "extra_device_op_ns", "in_function_ns", "lost_in_kernel_ns"];

function culpritIn(kind: string, evidence: Row[]): string | undefined {
  const subjects = (keys: (key: string) => boolean): string[] =>
    evidence.filter((row) => keys(textIn(row, "key"))).map((row) => textIn(row, "subject"));
  const names =
    kind === "low_efficiency"
      ? subjects((key) => key === "efficiency").map((subject) => subject.split(" on ")[0] ?? "")
      : subjects((key) => NAMING_KEYS.includes(key));
  // Names in brackets stand for several events.
  return names.find((name) => name !== "" && !/^\(.*\)$/.test(name));
}

export function curesFor(kind: string, evidence: Row[]): Cure[] {
  const cures: Cure[] = [];
  const name = culpritIn(kind, evidence);
  if (name)
    cures.push({ label: `${name} took half the time`, changes: { scale: name, factor: "0.5" } });
  const general = BY_KIND[kind];
  if (general) cures.push(general);
  // Balancing leaves time outside computation as it is, so it would not cure a late host.
  const keys = evidence.map((row) => textIn(row, "key"));
  if (kind.endsWith("straggler") && keys.some((key) => key.startsWith("extra_device")))
    cures.push(BALANCE);
  return cures;
}
