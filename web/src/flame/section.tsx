import { useMemo, useState } from "preact/hooks";
import type { Flame, Frame } from "../data/answers";
import { served } from "../data/ask";
import { amount, baseName, change, count, counted, finder, sentence, share, visible } from "../data/format";
import { addressOf, adjust, go, place } from "../data/place";
import {
    chosenProcess,
    chosenThread,
    processFlags,
    rangeAt,
    rangeFlags,
    rangeText,
    threadFlags,
    type Range,
} from "../data/selection";
import { useAbout, useAnswer, type Asked } from "../data/use-answer";
import { amountColumn, changeColumn, methodColumn, shareColumn, textColumn } from "../parts/columns";
import { Search, Toggle, Toolbar } from "../parts/controls";
import { MethodName, TypeName } from "../parts/names";
import { Blank, Caveats, Note, Pending, UNTIMED, WholeRecording } from "../parts/notes";
import { sorted, Table, type Column } from "../parts/table";
import { isDark } from "../parts/theme";
import { bottomUp, boxAt, pathOf, stepOf, topDown, type Box } from "./boxes";
import { Graph } from "./graph";
import { changeColour, colourOf, kindOf, type Kind } from "./paint";
import { probesWithStacks, useProbe, type Probe } from "./probes";
import { matchedValue, methodsOf, profileOf, sideOf, type Method, type Profile, type Side } from "./profile";

/** What is drawn. */
interface Shown {
    probe: Probe;
    now: Side;
    before: Side | null;
    profile: Profile;
}

const KINDS: [Kind, string][] = [
    ["own", "Your code"],
    ["framework", "Framework"],
    ["native", "Native"],
    ["type", "Type"],
];

function Legend({ probe, profile, before }: Shown) {
    const kinds = useMemo(() => new Set(profile.frames.slice(1).map(kindOf)), [profile]);
    const keys = before
        ? [
              [changeColour(-1, isDark()), "Less"],
              [changeColour(0, isDark()), "Same"],
              [changeColour(1, isDark()), "More"],
          ]
        : KINDS.filter(([kind]) => kinds.has(kind) && (kind !== "type" || probe.typed)).map(([kind, label]) => [
              colourOf(kind, isDark()),
              label,
          ]);
    return (
        <div class="keys">
            {keys.map(([colour, label]) => (
                <span key={label} style={{ "--colour": colour }}>
                    {label}
                </span>
            ))}
        </div>
    );
}

const FrameName = ({ frame }: Pick<Method, "frame">) =>
    frame.module ? (
        <MethodName name={[frame.name, frame.signature].join(" ").trimEnd()} />
    ) : (
        <TypeName name={frame.name} />
    );

const hasSource = (probe: Probe, frame: Frame) => !!probe.lines && kindOf(frame) === "own";
const sourceOf = (frame: Frame) => ({ section: "source", method: frame.name });

function Description({ box, probe, now, before, profile }: Shown & { box: Box }) {
    const frame = profile.frames[box.frame];
    const { unit, estimated } = now.flame;
    const own = box.own;
    const facts = before
        ? [`${amount(unit, box.before)} before`, `${amount(unit, box.total)} now`, change(unit, box.total - box.before)]
        : [
              `${estimated ? "about " : ""}${amount(unit, box.total)} (${share(box.total, now.total)})`,
              own?.self ? `${amount(unit, own.self)} self` : "",
              own?.count && probe.counts ? counted(own.count, probe.counts) : "",
          ];
    return (
        <>
            <FrameName frame={frame} />
            <span class="figures">{[...facts, visible(frame.module)].filter(Boolean).join(" · ")}</span>
            {hasSource(probe, frame) && (
                <a href={addressOf(sourceOf(frame))} aria-keyshortcuts="s" title="Show its dearest line (s)">
                    Source
                </a>
            )}
        </>
    );
}

function Methods({ probe, now, before, profile }: Shown) {
    const { unit } = now.flame;
    const all = useMemo(() => methodsOf(profile), [profile]);
    const values: Column<Method>[] = before
        ? [
              changeColumn("Self change", unit, (row) => row.self - row.selfBefore),
              changeColumn("Total change", unit, (row) => row.total - row.totalBefore),
              amountColumn("Total before", unit, (row) => row.totalBefore),
              amountColumn("Total now", unit, (row) => row.total),
          ]
        : [
              shareColumn("Self", unit, (row) => row.self, now.total),
              shareColumn("Total", unit, (row) => row.total, now.total),
          ];
    if (probe.counts && !before && !now.snapped && !place.fold && !now.flame.folded_nodes)
        values.push(amountColumn(sentence(`${probe.counts}s`), "count", (row) => row.count || null));
    const columns: Column<Method>[] = [
        ...values,
        { ...methodColumn("Name", (row: Method) => row.frame.name), cell: (row) => <FrameName frame={row.frame} /> },
        textColumn("Module", (row) => row.frame.module, "minmax(140px, 1fr)"),
    ];
    const rows = useMemo(() => {
        const found = finder(place.find);
        return sorted(
            all.filter((row) => found(row.frame.name)),
            columns,
        );
    }, [all, place.find, place.sort]);
    // Overloads share a name.
    const [cursor, setCursor] = useState(-1);
    const named = (row?: Method) => !!row && row.frame.name === place.method;
    return (
        <div class="lower">
            <Table
                label="Methods"
                columns={columns}
                rows={rows}
                chosen={named(rows[cursor]) ? cursor : rows.findIndex(named)}
                onChoose={(row, index) => {
                    setCursor(index);
                    // Inverted, the graph then shows who calls it.
                    adjust({ method: row.frame.name, ...(place.invert && { zoom: stepOf(row.frame) }) });
                }}
                onOpen={(row) => hasSource(probe, row.frame) && go(sourceOf(row.frame))}
            />
        </div>
    );
}

function Drawn({ probe, now, before }: Omit<Shown, "profile">) {
    const scale = place.scale && before?.total ? now.total / before.total : 1;
    const profile = useMemo(() => profileOf(now, before, !!place.fold, scale), [now, before, place.fold, scale]);
    const root = useMemo(() => (place.invert ? bottomUp : topDown)(profile), [profile, place.invert]);
    const zoom = useMemo(() => boxAt(profile, root, place.zoom), [root, place.zoom]);
    const matches = useMemo(() => {
        const found = place.method ? (name: string) => name === place.method : finder(place.find);
        return place.method || place.find ? profile.frames.map((frame, id) => id > 0 && found(frame.name)) : null;
    }, [profile, place.find, place.method]);
    const matched = useMemo(() => matches && matchedValue(profile, matches), [matches]);
    const shown = { probe, now, before, profile };
    if (!root.width) return <Blank title="Nothing was recorded here">Select another range, thread or probe.</Blank>;
    return (
        <>
            <Graph
                frames={profile.frames}
                zoom={zoom}
                comparing={!!before}
                matches={matches}
                onZoom={(box) => go({ zoom: pathOf(profile, box) })}
                describe={(box) => <Description box={box} {...shown} />}
                legend={
                    matched === null ? (
                        <Legend {...shown} />
                    ) : (
                        <button
                            class="chip"
                            aria-keyshortcuts="Escape"
                            onClick={() => adjust({ find: null, method: null })}
                        >
                            Found in {amount(now.flame.unit, matched)} ({share(matched, now.total)}) ✕
                        </button>
                    )
                }
            />
            <Methods {...shown} />
        </>
    );
}

/** The server refuses a range where the stacks are not `timed`. */
function useSide(words: string[] | null, range: Range | null, timed: boolean): Asked<Side> {
    const { answer, error } = useAnswer<Flame>(words && [...words, ...(timed ? rangeFlags(range) : [])]);
    return { error, answer: useMemo(() => answer && sideOf(answer, range), [answer, range?.from, range?.to]) };
}

function Remarks({ now, before, range }: { now: Side; before: Side | null; range: Range | null }) {
    const about = useAbout();
    const pinned = rangeAt("before");
    const { unit, timed } = now.flame;
    const narrowed = chosenProcess() !== null || chosenThread() !== null;
    const merged = now.flame.folded_nodes + (before?.flame.folded_nodes ?? 0);
    const ranged = timed && (served || !!now.snapped);
    const spanOf = (side: Side, asked: Range | null) =>
        asked && ranged ? rangeText(side.snapped ?? asked) : "the whole recording";
    return (
        <>
            <Caveats of={now.flame} ownCut />
            {before && !pinned && <Caveats of={before.flame} prefix="The baseline: " ownCut />}
            {before && pinned && served && !before.flame.complete && (
                <Caveats of={before.flame} prefix="Before: " ownCut />
            )}
            {(range || pinned) && !ranged && <WholeRecording why={timed ? undefined : UNTIMED} />}
            {!timed && unit === "count" && <Note>Widths are numbers of calls, not time.</Note>}
            {before && (
                <Note label="Difference">
                    Before: {amount(unit, before.total)}, in{" "}
                    {pinned ? spanOf(before, pinned) : visible(baseName(about.baseline ?? ""))}. Now:{" "}
                    {amount(unit, now.total)}, in {spanOf(now, range)}. Widths are of both together.
                    {place.scale && " Values from before are scaled to the same total."}
                    {(now.flame.estimated || before.flame.estimated) &&
                        " It rests on samples, so small changes are noise."}
                    {place.before === place.range && " Now select another range."}
                </Note>
            )}
            {before && !pinned && narrowed && (
                <Note label="Whole baseline" grave>
                    It has all its processes and threads, but “now” has only what is selected.
                </Note>
            )}
            {!before && now.snapped && (
                <Note>The offline file has slices of time, so this is of {rangeText(now.snapped)}.</Note>
            )}
            {merged > 0 && (
                <Note label="Merged" grave>
                    The {count(merged)} smallest frames are shown as “(smaller calls)”, so a method&apos;s sums lack
                    their part.
                </Note>
            )}
        </>
    );
}

export function FlameSection() {
    const about = useAbout();
    const { probe, tabs } = useProbe(probesWithStacks);
    const [range, pinned] = [rangeAt("range"), rangeAt("before")];
    const ofBaseline = place.before === "baseline" && !!about.baseline;
    const timed = !about.merged && (probe.name !== "calls" || !about.probes.includes("counts"));
    const question = ["flame", "--probe", probe.name];
    const selected = [...question, ...processFlags(), ...threadFlags()];
    const now = useSide(selected, range, timed);
    const before = useSide(ofBaseline ? [...question, "--baseline"] : pinned && selected, pinned, timed);
    const comparing = ofBaseline || !!pinned;
    return (
        <>
            <Toolbar title="Flame graph">
                {tabs}
                <Search label="Find a method" also={{ method: null }} />
                <Toggle
                    name="invert"
                    label="Invert"
                    hotkey="i"
                    title="Start from where stacks end"
                    also={{ zoom: null }}
                />
                <Toggle
                    name="fold"
                    label="Fold framework"
                    hotkey="f"
                    title="Keep only the first of each run of framework frames"
                    also={{ zoom: null }}
                />
                <button
                    aria-pressed={!!pinned}
                    aria-keyshortcuts="c"
                    disabled={!pinned && !range}
                    title="Select a range, keep it as “before” with this, and select another (c)"
                    onClick={() => go({ before: pinned ? null : place.range })}
                >
                    Compare ranges
                </button>
                {about.baseline && (
                    <button
                        aria-pressed={ofBaseline}
                        aria-keyshortcuts="b"
                        title={`Show the difference from ${visible(about.baseline)} (b)`}
                        onClick={() => go({ before: ofBaseline ? null : "baseline" })}
                    >
                        Compare with baseline
                    </button>
                )}
                {comparing && <Toggle name="scale" label="Same totals" title="Compare shares, not amounts" />}
                {place.zoom && (
                    <button aria-keyshortcuts="z" title="Show all (z)" onClick={() => go({ zoom: null })}>
                        Reset zoom
                    </button>
                )}
            </Toolbar>
            {!now.answer ? (
                <Pending asked={now} />
            ) : comparing && !before.answer ? (
                <Pending asked={before} />
            ) : before.answer && before.answer.flame.unit !== now.answer.flame.unit ? (
                <Blank title="One recording has times, and the other only numbers of calls">
                    Record both with the same flags, or compare the numbers with <code>clrsight diff</code>.
                </Blank>
            ) : (
                <>
                    <Remarks now={now.answer} before={before.answer ?? null} range={range} />
                    <Drawn probe={probe} now={now.answer} before={before.answer ?? null} />
                </>
            )}
        </>
    );
}
