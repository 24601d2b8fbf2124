// What clrsight answers. Times are nanoseconds, and what is not known is null.

export interface Answer {
    complete: boolean;
    warnings: string[];
}

export type Row = Record<string, unknown>;

export interface Rows<R = Row> extends Answer {
    rows: R[];
    /** What the view prints above its table, if anything. */
    heading?: string;
    /** The limit left rows out. */
    cut: boolean;
}

export type Unit = "ns" | "bytes" | "count";

export interface Process {
    pid: number;
    name: string;
    runtime: string | null;
    command: string | null;
    ended: string | null;
    exit_code: number | null;
}

export interface Snapshot {
    /** Null if it could not be taken. */
    snapshot: number | null;
    name: string | null;
    time_ns: number;
    /** These two are null where counting would have taken long. */
    objects: number | null;
    bytes: number | null;
    pid: number;
}

export interface About extends Answer {
    file: string;
    version: string;
    baseline: string | null;
    served: boolean;
    live: boolean;
    /** `pull` wrote it: it has sums, and no threads or times. */
    merged: boolean;
    can_control: boolean;
    duration_ns: number;
    probes: string[];
    processes: Process[];
    snapshots: Snapshot[];
    threads: { thread: number; name: string | null; pid: number }[];
    left_out?: string[];
}

export interface Slicing {
    /** A flight recorder has evicted what is older. Remnants of that are in the first slice. */
    start_ns: number;
    slice_ns: number;
}

export interface Timeline extends Answer, Slicing {
    slices: number;
    cpu_ns: number[] | null;
    alloc_bytes: number[] | null;
    exceptions: number[] | null;
    resident: [time: number, bytes: number][];
    gcs: [time: number, generation: number | null, pause: number | null, before: number | null, after: number | null][];
    marks: [time: number, name: string][];
    snapshots: [time: number, number: number][];
}

export interface Frame {
    name: string;
    module: string;
    /** Only where it tells overloads apart. */
    signature?: string;
    framework: boolean;
}

/** Nodes in parallel arrays. Node 0 is the root, and a parent comes before its children. */
export interface Flame extends Answer {
    unit: Unit;
    estimated: boolean;
    timed: boolean;
    frames: Frame[];
    parent: number[];
    frame: number[];
    self: number[];
    count: number[];
    folded_nodes: number;
    slices?: Slicing & { node: number[]; slice: number[]; value: number[] };
}

export interface SourceFile {
    path: string;
    total: number;
    text: string | null;
    note: string | null;
    lines: [line: number, self: number, total: number][];
}

export interface Source extends Answer {
    unit: Unit;
    whole: number;
    files: SourceFile[];
    /** There are more files. */
    cut: boolean;
}
