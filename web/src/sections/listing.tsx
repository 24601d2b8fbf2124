// A view of clrsight's as a table, narrowed to what is selected as far as that can be done.
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Row, Rows } from "../data/answers";
import { served } from "../data/ask";
import { bytes, count, duration, finder, moment, sentence, visible } from "../data/format";
import { place } from "../data/place";
import { chosenThread, limitFlags, processFlags, rangeAt, rangeFlags, threadFlags, within } from "../data/selection";
import { useAnswer } from "../data/use-answer";
import { idColumn } from "../parts/columns";
import { Chain, SourceLink } from "../parts/names";
import { Caveats, Note, Pending, WholeRecording } from "../parts/notes";
import { Facts, Panel } from "../parts/panel";
import { sorted, Table, type Column } from "../parts/table";

export interface Listed {
    question: string[];
    /** Gets all the rows, or null if some are missing, since shares of a part would mislead. */
    columns: (all: Row[] | null) => Column<Row>[];
    empty: string;
    /** Its rows are moments, so the offline file can narrow it too. */
    timed?: boolean;
    byThread?: boolean;
    /** Why no range applies to it, if none does. */
    timeless?: string;
    /** Its question names snapshots, which were picked by the range and the process. */
    ofSnapshots?: boolean;
    /** Whose numbers the source should have, when a row leads there. */
    probe?: string;
    /** Put under a row's facts. */
    more?: (row: Row) => ComponentChildren;
}

export const number = (name: string) => (row: Row) => row[name] as number | null;
export const text = (name: string) => (row: Row) => row[name] as string | null;

export const sourceColumn = (probe?: string): Column<Row> => ({
    title: "Source",
    width: "minmax(130px, 1fr)",
    order: text("file"),
    cell: (row) =>
        typeof row.file === "string" && (
            <SourceLink file={row.file} line={number("line")(row)} probe={probe} tabIndex={-1} />
        ),
});

function factOf(name: string, value: unknown): string | null {
    if (typeof value === "boolean") return value ? "yes" : "no";
    if (typeof value !== "number") return typeof value === "string" ? visible(value) : null;
    if (name.endsWith("_ns")) return name === "time_ns" ? moment(value, 1e5) : duration(value);
    if (name.includes("bytes")) return bytes(value);
    return /^(pid|id|line|thread)$/.test(name) ? String(value) : count(value);
}

function Details({ row, listed, onClose }: { row: Row; listed: Listed; onClose: () => void }) {
    const facts = Object.entries(row)
        .filter(([name]) => !/^(file|line|path|stack)$/.test(name))
        .map(([name, value]): [string, ComponentChildren] => [
            sentence(name.replace(/_ns$/, "").replaceAll("_", " ")),
            factOf(name, value),
        ]);
    if (typeof row.file === "string")
        facts.push(["Source", <SourceLink file={row.file} line={number("line")(row)} probe={listed.probe} />]);
    return (
        <Panel title="Details" onClose={onClose}>
            <Facts facts={facts} />
            {typeof row.stack === "string" && (
                <>
                    <h4>Stack</h4>
                    <Chain steps={row.stack.split(" <- ").reverse()} />
                </>
            )}
            {listed.more?.(row)}
        </Panel>
    );
}

export function AllThreads() {
    return chosenThread() === null ? null : (
        <Note label="All threads" grave>
            This belongs to no one thread.
        </Note>
    );
}

/** What stays the same in a row while a live recording grows. */
const identityOf = (row: Row) =>
    JSON.stringify([
        row.time_ns,
        row.pid,
        row.thread,
        row.line,
        Object.values(row).filter((value) => typeof value === "string"),
    ]);

export function Listing({ listed }: { listed: Listed }) {
    const range = rangeAt("range");
    const asked = useAnswer<Rows>([
        ...listed.question,
        ...(listed.ofSnapshots ? [] : processFlags()),
        ...(listed.byThread ? threadFlags() : []),
        ...(listed.timeless || listed.ofSnapshots ? [] : rangeFlags()),
        ...limitFlags(),
    ]);
    const { answer } = asked;
    const [chosen, setChosen] = useState<Row | null>(null);
    const inRange = useMemo(
        () => answer?.rows.filter((row) => served || !listed.timed || within(range, row.time_ns as number)) ?? [],
        [answer, place.range],
    );
    const columns = useMemo(() => {
        const own = listed.columns(answer && !answer.cut ? inRange : null);
        const mixed = answer?.rows.some((row) => row.pid !== answer.rows[0].pid);
        return mixed ? [idColumn("Process", number("pid")), ...own] : own;
    }, [inRange]);
    const rows = useMemo(() => {
        const found = finder(place.find);
        const wanted = (row: Row) =>
            !place.find || Object.values(row).some((value) => typeof value === "string" && found(value));
        return sorted(inRange.filter(wanted), columns);
    }, [inRange, place.find, place.sort]);
    const index = useMemo(() => {
        if (!chosen) return -1;
        return rows.includes(chosen)
            ? rows.indexOf(chosen)
            : rows.findIndex((row) => identityOf(row) === identityOf(chosen));
    }, [rows, chosen]);
    if (!answer) return <Pending asked={asked} />;
    const ranged = range && !listed.ofSnapshots && !listed.timeless && (served || listed.timed);
    const narrowed = ranged || (listed.byThread && chosenThread() !== null);
    const empty = answer.cut ? "None among these rows." : narrowed ? "None in what is selected." : listed.empty;
    return (
        <>
            <Caveats of={answer} />
            {range && !listed.ofSnapshots && (listed.timeless || (!served && !listed.timed)) && (
                <WholeRecording why={listed.timeless} />
            )}
            {!listed.byThread && <AllThreads />}
            {answer.rows.some((row) => row.estimated) && (
                <Note label="Estimated">These are worked out from samples.</Note>
            )}
            <div class="split">
                <Table
                    label={listed.question[0]}
                    columns={index < 0 ? columns : columns.filter(({ title }) => title !== "Source")}
                    rows={rows}
                    chosen={index}
                    onChoose={setChosen}
                    empty={empty}
                />
                {index >= 0 && <Details row={rows[index]} listed={listed} onClose={() => setChosen(null)} />}
            </div>
        </>
    );
}
