// The section on devices: their stack, their totals, and btt's intervals for the chosen one.

/** @type {Record<string, string>} */
const INTERVAL_MEANINGS = {
    q2g: 'getting a request',
    g2i: 'until inserted',
    i2d: 'in the scheduler',
    i2c: 'inserted to done',
    d2c: 'on the device',
    q2c: 'in all',
};

/**
 * @template Row
 * @param {(row: Row) => Latency} latency
 * @return {Column<Row>[]}
 */
function latencyColumns(latency) {
    return [
        numberColumn('Mean', row => latency(row).mean_ns, formatDuration),
        numberColumn('P50', row => latency(row).p50_ns, formatDuration),
        numberColumn('P99', row => latency(row).p99_ns, formatDuration),
        numberColumn('Max', row => latency(row).max_ns, formatDuration),
    ];
}

function deviceTable() {
    /** @typedef {Disk & {latency: ReturnType<typeof latencyOf>}} Row */
    /** @param {Measure} measure */
    const amount = measure => (/** @type {Row} */ {track}) => total(track, [measure], view.stretch);
    /** @type {Table<Row>} */
    const table = new Table([
        nameColumn('Device', ({name}) => name),
        numberColumn('Reads', amount('read'), formatCount),
        numberColumn('Writes', amount('write'), formatCount),
        numberColumn('Flushes', amount('flush'), formatCount),
        numberColumn('Read', amount('read_bytes'), formatSize),
        numberColumn('Written', amount('write_bytes'), formatSize),
        numberColumn('In flight', ({track}) => meanDepth(track, view.stretch), formatNumber,
                     'The mean number of I/Os'),
        numberColumn('Mean', ({latency}) => latency?.mean ?? null, formatDuration,
                     'From queueing to completion'),
        numberColumn('P99', ({latency}) => latency?.p99 ?? null, ns => `≈ ${formatDuration(ns)}`,
                     'Within 10%'),
        numberColumn('Max', ({latency}) => latency?.max ?? null, formatDuration),
        numberColumn('Errors', amount('errors'), formatCount),
    ]);

    followView(() => table.show(deviceSources.map(
                   disk => ({...disk, latency: latencyOf(disk.track, view.stretch)}))));
    return table.element;
}

function intervalTable() {
    const title = make('h3');
    /** @type {Table<[string, Latency]>} */
    const table = new Table([
        nameColumn('Interval',
                   ([name]) => `${name.toUpperCase()}  ${INTERVAL_MEANINGS[name] ?? ''}`),
        numberColumn('Bios', ([, latency]) => latency.count, formatCount),
        ...latencyColumns((/** @type {[string, Latency]} */ row) => row[1]),
    ]);
    const element = make('div', 'intervals', title, table.element);

    followView(() => {
        const device = view.source?.device;
        fill(title, `Inside ${device?.name}`, make('span', 'remark', ' over the whole trace'));
        table.show(Object.entries(device?.latency ?? {}).filter(([, latency]) => latency.count));
        element.hidden = !table.rows.length;
    });
    return element;
}

function showDevices() {
    const {device_count} = data.summary;
    const diagram = make('div', 'stacks');
    const cut = device_count > deviceSources.length &&
                ` These are the ${deviceSources.length} busiest of ${formatCount(device_count)}.`;

    fill(byId('devices'), heading('Devices', 'Choose one to plot it above.', cut),
         make('div', 'beside', diagram, intervalTable()), deviceTable());
    stacks().forEach(disks => showStack(disks, diagram));
}

function showCommands() {
    const {commands, opcode_count} = data.summary;
    /** @type {Table<Opcode>} */
    const table = new Table([
        nameColumn('Device', opcode => opcode.device),
        nameColumn('Command', opcode => opcode.name ?? 'not seen'),
        numberColumn('Count', opcode => opcode.count, formatCount),
        numberColumn('Errors', opcode => opcode.errors, formatCount),
        numberColumn('Timeouts', opcode => opcode.timeouts, formatCount),
        numberColumn('Retries', opcode => opcode.retries, formatCount),
        ...latencyColumns((/** @type {Opcode} */ opcode) => opcode.latency),
    ]);
    const cut = opcode_count > commands.length &&
                ` These are the first ${commands.length} of ${formatCount(opcode_count)}.`;

    fill(byId('commands'), heading('Commands', 'SCSI and NVMe, over the whole trace.', cut),
         table.show(commands));
}
