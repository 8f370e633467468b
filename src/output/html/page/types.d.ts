// What ../parts.h writes into the page. Times are nanoseconds from the start of the trace.

type Stage = 'cpu'|'runqueue'|'lock'|'journal'|'memory'|'peer'|'throttle'|'stacking'|'queue'|
    'device'|'flush'|'sleep'|'unknown';
type Direction = 'read'|'write';
type Activity = Direction|'flush'|'other';
type Measure = Activity|'read_bytes'|'write_bytes'|'failed'|'pending'|'seeks'|'cache_flushes'|
    'commits'|'journal_writes'|'latency_ns'|'min_latency_ns'|'max_latency_ns'|'queued_ns'|
    'issued_ns'|'timed';

/** Pairs of a step's distance from the one before and its amount. */
type Steps = number[];

/** For each row, its number and then its Steps. */
type Grid = number[][];

interface Latency {
    count: number;
    min_ns: number|null;
    mean_ns: number|null;
    p50_ns: number|null;
    p99_ns: number|null;
    max_ns: number|null;
}

interface Opcode {
    device: string;
    name: string|null;
    count: number;
    errors: number;
    timeouts: number;
    retries: number;
    latency: Latency;
}

interface Finding {
    kind: string;
    text: string;
    advice: string|null;
    culprit: {kind: string, name: string|null}|null;
    calls: number[];
}

interface Device {
    name: string;
    alias: string|null;
    flags: string[];
    bytes: number|null;
    mounts: {path: string, type: string, device: string}[];
    beneath: string[];
    ops: Record<string, Omit<Latency, 'count'>&{completed: number | null}>;
    io_latency: Latency;
    latency: Record<string, Latency>;
}

interface CallType {
    call: string;
    count: number;
    failed: number;
    bytes: number|null;
    latency: Latency;
}

interface Summary {
    version: string;
    trace_word: string|null;
    zone: string|null;
    utc_offset_s: number;
    warnings: {text: string, remedy: string}[];
    trace: {
        format: string,
        host: string|null,
        kernel: string|null,
        started: string|null,
        duration_ns: number,
        events: number,
        lost: {total: number},
        notices: string[],
    };
    window: {from_ns: number, to_ns: number};
    actions: Record<string, number|null>;
    findings: Finding[];
    calls: CallType[];
    opcode_count: number;
    commands: Opcode[];
    amplification: {
        asked_bytes: number|null,
        disk_bytes: number,
        data_bytes: number,
        journal_bytes: number,
        metadata_bytes: number,
        copy_bytes: number,
        other_bytes: number,
        factor: number|null,
    };
    device_count: number;
    devices: Device[];
}

/** A measure has a value for each step, without the zeros at its end. data.js adds `timed`. */
interface Track {
    measures: Record<Measure, number[]>;
    latencies: Record<Activity, Grid>;
}

interface Offsets extends Record<Direction, Grid> {
    first_sector: string;
    sectors_per_row: number;
    steps_per_column: number;
}

type Traffic = Record<Direction, {bytes: number, steps: Steps | null}>;

interface ProcessRow extends Traffic {
    pid: number|null;
    comm: string|null;
    cgroup: string|null;
    role: string|null;
    bios: number;
    max_ns: number|null;
}

interface FileRow extends Traffic {
    path: string|null;
    container: string|null;
    inode: number|null;
    deleted: boolean;
}

/** Depth, label, trouble, whether it is a flush, and when it began, was issued and ended. */
type TreeLine = [number, string, string, boolean, number | null, number | null, number | null];

type Certainty = 'observed'|'likely'|'unknown';

interface Cause {
    reason: string;
    stage: Stage;
    culprit: string|null;
}

/** When it began, how long it was, the index of its cause, and how certain that is. */
type Segment = [number, number, number, Certainty];

interface ProfileRow extends Cause {
    text: string;
    calls: number;
    total_ns: number;
    tail_ns: number;
    examples: number[];
}

/** The tail of a type of call, or its faster half. The largest portions come first. */
interface Side {
    latency_ns: number;
    leader?: Cause&{share: number, culprit_share: number, several: boolean};
    total_ns: number;
    portions: (Cause&{ns: number})[];
}

interface Contrast {
    call: string;
    count: number;
    typical: Side;
    tail: Side;
}

/** The first with each `stack` has its frames, innermost first. The most time comes first. */
interface FlameStack extends Cause {
    comm: string;
    stack: number;
    frames?: string[];
    call: string;
    total_ns: number;
    example: number;
}

interface SlowCall {
    row: {
        id: number,
        time_ns: number,
        call: string,
        api: string,
        pid: number|null,
        comm: string|null,
        path: string|null,
        offset: number|null,
        bytes: number|null,
        result: number|null,
        total_ns: number,
        written_ns: number|null,
        durable_ns: number|null,
        stages: Record<Stage, number>,
        cause: Stage,
        reason: string|null,
        cycle: boolean,
        verdict: string|null,
        advice: string|null,
        chain: {cause: Stage, text: string}[],
        completion: string,
        inferred: boolean,
    };
    causes: (Cause&{total_ns: number, certainty: Certainty, text: string})[];
    segments: Segment[];
    segments_cut: boolean;
    stack: string[];
    tree: TreeLine[];
    lines_left_out: number;
}

interface SlowIo {
    start_ns: number;
    latency_ns: number;
    row: {
        id: number,
        device: string,
        op: string,
        sector: number|null,
        bytes: number,
        queue_ns: number|null,
        device_ns: number|null,
        error: number|null,
        submitter: {pid: number|null, comm: string|null}|null,
        owners: {pid: number|null, comm: string|null}[],
        completion: string,
    };
}

interface PageData {
    summary: Summary;
    history: {
        step_ns: number,
        length: number,
        rows_per_doubling: number,
        lost: number[],
        calls: Track|null,
        devices: (Track|null)[],
    };
    offsets: {devices: (Offsets|null)[]};
    owners: {
        processes: {count: number, rows: ProcessRow[]},
        files: {count: number, rows: FileRow[]},
        unowned_bytes: number,
    };
    profile: {
        calls: number,
        total_ns: number,
        tail_ns: number,
        row_count: number,
        rows: ProfileRow[],
        contrasts: Contrast[],
    };
    flames: {flames: FlameStack[], left_out_ns: number};
    selection: {words: string, all_processes: boolean};
    slowest: {seen: number, unbroken: number, calls: SlowCall[], ios: SlowIo[]};
}
