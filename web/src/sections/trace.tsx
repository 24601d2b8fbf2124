// Every call in order, with its values.
import { useMemo, useState } from "preact/hooks";
import type { Rows } from "../data/answers";
import { served } from "../data/ask";
import { duration, finder, moment, splitMethod, splitType, visible } from "../data/format";
import { go, numberAt, place } from "../data/place";
import { flag, limitFlags, processFlags, rangeAt, rangeFlags, rangeKey, threadFlags, within } from "../data/selection";
import { useAbout, useAnswer } from "../data/use-answer";
import { amountColumn, idColumn, timeColumn } from "../parts/columns";
import { Search, Select, Toolbar, type Options } from "../parts/controls";
import { MethodName } from "../parts/names";
import { Caveats, Pending } from "../parts/notes";
import { Facts, Panel } from "../parts/panel";
import { Table, type Column } from "../parts/table";
import { brief, ValueTree, type Value } from "./values";

interface Call {
    thread: number;
    thread_name: string | null;
    seq: number;
    depth: number;
    method: string;
    signature: string;
    module: string;
    /** Null if it was entered before what the recording has. */
    start_ns: number | null;
    end_ns: number | null;
    duration_ns: number | null;
    self_ns: number | null;
    outcome: string;
    args: Record<string, Value> | null;
    result: Value;
    exception: string | null;
    this?: Value;
    out?: Record<string, Value> | null;
    found_in?: string | null;
    transition?: "to_native" | "from_native" | null;
}

/** In characters, for one value on a line. */
const ROOM = 50;
const DEPTHS: Options = [["", "All levels"], ...[1, 2, 3, 5, 8, 13].map((n) => [`${n}`, `${n} deep`] as const)];

const idOf = (call: Call) => `${call.thread}.${call.seq}`;
const startOf = (call: Call) => call.start_ns ?? 0;

/** Null is a result only where values were recorded and the method has one. */
const hasResult = (call: Call) =>
    call.result !== null ||
    (!!call.args &&
        call.outcome === "returned" &&
        !/-> System\.(Void|Threading\.Tasks\.(Value)?Task)( #\d+)?$/.test(call.signature));

function Line({ call }: { call: Call }) {
    const args = Object.entries(call.args ?? {}).map(([name, value]) => `${name}: ${brief(value, ROOM)}`);
    return (
        <>
            <code class="clip">
                <b>{visible(splitMethod(call.method)[1])}</b>
                {call.args && <span class="dim">({visible(args.join(", "))})</span>}
            </code>
            {call.transition === "to_native" && <code class="outcome clip dim">native</code>}
            {call.start_ns === null && <code class="outcome clip cut">entered earlier</code>}
            {hasResult(call) && <code class="outcome clip result">= {visible(brief(call.result, ROOM))}</code>}
            {call.outcome !== "returned" && (
                <code class={`outcome clip ${call.outcome === "threw" ? "more" : "cut"}`}>
                    {call.outcome.replace("_", " ")} {visible(splitType(call.exception?.split(":")[0] ?? "")[1])}
                </code>
            )}
        </>
    );
}

const COLUMNS: Column<Call>[] = [
    { ...idColumn("Thread", (call: Call) => call.thread), width: "68px" },
    timeColumn("Start", (call: Call) => call.start_ns),
    amountColumn("Duration", "ns", (call: Call) => call.duration_ns),
    { title: "Call", width: "minmax(400px, 1fr)", indented: true, cell: (call: Call) => <Line call={call} /> },
].map((column) => ({ ...column, order: undefined }));

function focusOn({ start_ns: from, end_ns: to, thread }: Call) {
    if (from !== null && to !== null)
        go({ section: "trace", range: rangeKey({ from, to: to + 1 }), thread: served ? thread : null });
}

function Details({ call, onClose }: { call: Call; onClose: () => void }) {
    const values: [string, Value][] = [
        ...(call.this == null ? [] : [["this", call.this] as [string, Value]]),
        ...Object.entries(call.args ?? {}),
        ...Object.entries(call.out ?? {}).map(([name, value]): [string, Value] => [`${name} (at exit)`, value]),
        ...(hasResult(call) ? [["result", call.result] as [string, Value]] : []),
    ];
    return (
        <Panel title={<MethodName name={call.method} />} onClose={onClose}>
            <div class="values" key={idOf(call)}>
                {values.map(([name, value], i) => (
                    <ValueTree key={i} name={name} value={value} />
                ))}
            </div>
            <Facts
                facts={[
                    ["Exception", call.exception && visible(call.exception)],
                    ["Found in", call.found_in && visible(call.found_in)],
                    ["Method", visible(call.method)],
                    ["Signature", visible(call.signature)],
                    ["Module", visible(call.module)],
                    ["Thread", visible(`${call.thread} ${call.thread_name ?? ""}`)],
                    ["Start", call.start_ns === null ? "not recorded" : moment(call.start_ns, 1e5)],
                    ["Duration", call.duration_ns !== null && duration(call.duration_ns)],
                    ["Self", call.self_ns !== null && duration(call.self_ns)],
                    ["Outcome", call.outcome.replace("_", " ")],
                ]}
            />
            <button disabled={call.start_ns === null || call.end_ns === null} onClick={() => focusOn(call)}>
                Select the time of this call
            </button>
        </Panel>
    );
}

/** What the server would have done, for an offline file. */
function narrowed(calls: Call[]): Call[] {
    const [range, depth, found] = [rangeAt("range"), numberAt("depth"), finder(place.find)];
    const textOf = (call: Call) =>
        [
            call.method,
            call.exception,
            ...[call.args, call.result, call.this, call.out].map((value) =>
                value == null ? "" : brief(value, Infinity),
            ),
        ].join(" ");
    return calls.filter(
        (call) =>
            (call.start_ns === null ? !range : within(range, call.start_ns)) &&
            (!depth || call.depth < depth) &&
            (!place.find || found(textOf(call))),
    );
}

function Calls({ all, flat }: { all: Call[]; flat: boolean }) {
    const [closed, setClosed] = useState(new Set<string>());
    const [chosen, setChosen] = useState<string | null>(null);
    const calls = useMemo(() => (served ? all : narrowed(all)), [all, place.range, place.depth, place.find]);
    const { rows, callers, levels } = useMemo(() => {
        const shown = { rows: [] as Call[], callers: new Set<Call>(), levels: new Map<Call, number>() };
        const stack: Call[] = [];
        let hiddenBelow = Infinity;
        for (const call of calls) {
            while (stack.length && stack[stack.length - 1].depth >= call.depth) stack.pop();
            // A range may begin deep in another thread's stack. What comes after an await began later.
            if (stack.length && stack[0].thread !== call.thread && startOf(call) < startOf(stack[stack.length - 1]))
                stack.length = 0;
            if (stack.length) shown.callers.add(stack[stack.length - 1]);
            if (stack.length <= hiddenBelow) {
                hiddenBelow = closed.has(idOf(call)) ? stack.length : Infinity;
                shown.rows.push(call);
                shown.levels.set(call, stack.length);
            }
            if (!flat) stack.push(call);
        }
        return shown;
    }, [calls, closed, flat]);
    const index = useMemo(() => (chosen ? rows.findIndex((call) => idOf(call) === chosen) : -1), [rows, chosen]);

    function toggle(call: Call) {
        const next = new Set(closed);
        if (!next.delete(idOf(call))) next.add(idOf(call));
        setClosed(next);
    }

    return (
        <div class="split">
            <Table
                label="Calls"
                columns={COLUMNS}
                rows={rows}
                chosen={index}
                onChoose={(call) => setChosen(idOf(call))}
                onOpen={focusOn}
                empty="No call."
                nesting={{
                    depth: (call) => levels.get(call) ?? 0,
                    open: (call) => (callers.has(call) ? !closed.has(idOf(call)) : null),
                    toggle,
                }}
            />
            {index >= 0 && <Details call={rows[index]} onClose={() => setChosen(null)} />}
        </div>
    );
}

export function TraceSection() {
    const hasValues = useAbout().probes.includes("values");
    const filters = served
        ? [...flag("--method", place.method), ...flag("--value", place.value), ...flag("--where", place.where)]
        : [];
    const depth = served ? flag("--depth", numberAt("depth")) : [];
    const asked = useAnswer<Rows<Call>>([
        "trace",
        ...processFlags(),
        ...threadFlags(),
        ...rangeFlags(),
        ...filters,
        ...depth,
        ...limitFlags(),
    ]);
    return (
        <>
            <Toolbar title="Call trace">
                {!served && <Search label="Find a method or value" />}
                {served && (
                    <Search
                        costly
                        name="method"
                        label="Method"
                        title="A name, or a pattern such as Shop.*; then Enter"
                    />
                )}
                {served && hasValues && (
                    <Search
                        costly
                        name="value"
                        label="Value"
                        title="Calls that this value passed through; then Enter"
                    />
                )}
                {served && hasValues && (
                    <Search
                        costly
                        name="where"
                        label="Where, as in order.Total > 100"
                        title="A condition; then Enter"
                    />
                )}
                <Select
                    label="Depth"
                    options={DEPTHS}
                    value={place.depth ?? ""}
                    onPick={(value) => go({ depth: value })}
                />
            </Toolbar>
            {asked.answer ? (
                <>
                    <Caveats of={asked.answer} />
                    <Calls all={asked.answer.rows} flat={served ? filters.length > 0 : !!place.find} />
                </>
            ) : (
                <Pending asked={asked} />
            )}
        </>
    );
}
