// All resident memory, by owner.
import { useMemo } from "preact/hooks";
import type { Rows } from "../data/answers";
import { served } from "../data/ask";
import { bytes, finder, share, sum, visible } from "../data/format";
import { place } from "../data/place";
import { limitFlags, processFlags, rangeAt, rangeFlags } from "../data/selection";
import { useAnswer } from "../data/use-answer";
import { amountColumn, shareColumn, textColumn } from "../parts/columns";
import { Search, Toolbar } from "../parts/controls";
import { Caveats, Pending, WholeRecording } from "../parts/notes";
import { TreeTable } from "../parts/tree-table";
import { AllThreads } from "./listing";

interface Leaf {
    path: string;
    resident_bytes: number | null;
    committed_bytes: number | null;
}

interface Part {
    key: string;
    name: string;
    /** A sum is unknown if any part of it is. */
    resident: number | null;
    committed: number | null;
    children: Part[];
}

const added = (a: number | null, b: number | null) => (a === null || b === null ? null : a + b);

function treeOf(leaves: Leaf[]): Part[] {
    const root: Part = { key: "", name: "", resident: 0, committed: 0, children: [] };
    const parts = new Map([["", root]]);
    for (const leaf of leaves) {
        let above = root;
        for (const name of leaf.path.split("/")) {
            const key = `${above.key}/${name}`;
            const part = parts.get(key) ?? { key, name, resident: 0, committed: 0, children: [] };
            if (!parts.has(key)) above.children.push(part);
            parts.set(key, part);
            part.resident = added(part.resident, leaf.resident_bytes);
            part.committed = added(part.committed, leaf.committed_bytes);
            above = part;
        }
    }
    for (const part of parts.values()) part.children.sort((a, b) => (b.resident ?? 0) - (a.resident ?? 0));
    return root.children;
}

const HUES: Record<string, number | undefined> = {
    managed: 262,
    malloc: 24,
    mmap: 4,
    virtual_alloc: 4,
    jit: 330,
    runtime: 300,
    assemblies: 212,
    libraries: 188,
    stacks: 150,
    files: 90,
    shared: 48,
};
const colourOf = ({ name }: Pick<Part, "name">) =>
    Object.hasOwn(HUES, name) ? `hsl(${HUES[name]} 62% 60%)` : name === "profiler" ? "#9aa1b1" : "#6b7280";

function Owners({ owners, whole }: { owners: Part[]; whole: number }) {
    return (
        <>
            <div class="stacked">
                {owners.map(
                    ({ resident, ...part }) =>
                        resident !== null && (
                            <span
                                key={part.key}
                                title={`${visible(part.name)}: ${bytes(resident)} (${share(resident, whole)})`}
                                style={{ flexGrow: `${resident}`, background: colourOf(part) }}
                            />
                        ),
                )}
            </div>
            <div class="keys">
                {owners.map((part) => (
                    <span key={part.key} style={{ "--colour": colourOf(part) }}>
                        {visible(part.name)}
                    </span>
                ))}
            </div>
        </>
    );
}

function Tree({ answer: { rows: leaves, heading, cut } }: { answer: Rows<Leaf> }) {
    const owners = useMemo(() => treeOf(leaves), [leaves]);
    const roots = useMemo(() => treeOf(leaves.filter((leaf) => finder(place.find)(leaf.path))), [leaves, place.find]);
    const [amount, ...remarks] = visible(heading ?? "").split(/(?= resident)/);
    const listed = sum(leaves, (leaf) => leaf.resident_bytes);
    // Shares of a part would mislead.
    const whole = cut || owners.some((part) => part.resident === null) ? null : listed;
    return (
        <>
            <figure class="owners">
                <figcaption>
                    <b>{amount}</b>
                    {remarks}
                </figcaption>
                {whole !== null && <Owners owners={owners} whole={whole} />}
            </figure>
            <TreeTable
                label="Memory"
                roots={roots}
                startsOpen={(part, depth) =>
                    !!place.find || (depth === 0 && (part.resident ?? 0) >= listed / 5 && part.children.length <= 12)
                }
                columns={[
                    shareColumn("Resident", "bytes", (part: Part) => part.resident, whole),
                    amountColumn("Committed", "bytes", (part: Part) => part.committed),
                    { ...textColumn("Owner", (part: Part) => part.name), indented: true },
                ]}
            />
        </>
    );
}

export function MemorySection() {
    const asked = useAnswer<Rows<Leaf>>(["memory", ...processFlags(), ...rangeFlags(), ...limitFlags()]);
    return (
        <>
            <Toolbar title="All memory">
                <Search label="Find an owner" />
            </Toolbar>
            {asked.answer ? (
                <>
                    <Caveats of={asked.answer} />
                    {!served && rangeAt("range") && <WholeRecording />}
                    <AllThreads />
                    <Tree answer={asked.answer} />
                </>
            ) : (
                <Pending asked={asked} />
            )}
        </>
    );
}
