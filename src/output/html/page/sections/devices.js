// The section on devices: their stack, their totals, and the latencies of the chosen one.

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
 * @param {(row: Row) => Omit<Latency, 'count'>} latency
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
    /** @typedef {{disk: Disk, latency: ReturnType<typeof latencyOf>}} Row */
    /** @param {Measure} measure */
    const amount = measure => (/** @type {Row} */ {disk}) =>
        total(disk.track, [measure], view.stretch);
    const show = (/** @type {Row} */ {disk}) => choiceButton(
        disk.name, view.source === disk, () => changeView({source: disk}), wrapped(disk.name));
    /** @type {Table<Row>} */
    const table = new Table([
        {...nameColumn('Device', ({disk}) => disk.name), show},
        numberColumn('Reads', amount('read'), formatCount),
        numberColumn('Writes', amount('write'), formatCount),
        numberColumn('Flushes', amount('cache_flushes'), formatCount),
        numberColumn('Read', amount('read_bytes'), formatSize),
        numberColumn('Written', amount('write_bytes'), formatSize),
        numberColumn('In flight', ({disk}) => meanDepth(disk.track, view.stretch), formatNumber),
        numberColumn('Mean', ({latency}) => latency?.mean_ns ?? null, formatDuration),
        numberColumn('P99', ({latency}) => latency?.p99_ns ?? null,
                     (_, {latency}) => formatPercentile(latency, 'p99_ns')),
        numberColumn('Max', ({latency}) => latency?.max_ns ?? null, formatDuration),
        numberColumn('Failed', amount('failed'), formatCount),
    ], {sortedBy: deviceSources.length > Table.FIRST_ROWS ? 'In flight' : undefined});
    const definitions = 'Latencies run from queueing to completion, for every I/O. ' +
        'On md and dm, a write that begins with a cache flush counts as both.';

    followView(() => table.show(
                   deviceSources.map(disk => ({disk, latency: latencyOf(disk, view.stretch)}))));
    return make('div', 'totals', table.element, make('p', 'remark note', definitions));
}

/**
 * A table of latencies of the chosen device.
 * @param {string} id
 * @param {string} title
 * @param {string} definition
 * @param {[string, string]} titles Of the first two columns.
 * @param {(device: Device) => [string, Latency][]} rowsOf
 */
function latencyTable(id, title, definition, [what, unit], rowsOf) {
    const top = make('h3');
    /** @type {Table<[string, Latency]>} */
    const table = new Table([
        nameColumn(what, ([name]) => name),
        numberColumn(unit, ([, latency]) => latency.count, formatCount),
        ...latencyColumns((/** @type {[string, Latency]} */ row) => row[1]),
    ]);
    const element = make('div', '', top, make('p', 'remark', `${definition} `, wholePageRemark()),
                         table.element);

    followView(() => {
        const device = view.source?.device;
        fill(top, `${device?.name} ${title}`);
        table.show(device ? rowsOf(device).filter(([, latency]) => latency.count) : []);
        element.hidden = !table.rows.length;
    });
    return Object.assign(element, {id});
}

function operationTable() {
    return latencyTable(
        'operations', 'by operation', 'The same I/Os as above.', ['Operation', 'I/Os'],
        ({ops}) =>
            Object.entries(ops).map(([name, op]) => [name, {...op, count: op.completed ?? 0}]));
}

function intervalTable() {
    const definition = 'A sample for each bio, and none for flushes or passthrough.';
    return latencyTable(
        'intervals', 'as btt has it', definition, ['Interval', 'Bios'],
        ({latency}) => Object.entries(latency).map(
            ([name, times]) => [`${name.toUpperCase()} ${INTERVAL_MEANINGS[name] ?? ''}`, times]));
}

function showDevices() {
    const {device_count} = data.summary;
    const cut = device_count > deviceSources.length &&
        ` These are ${deviceSources.length} of ${formatCount(device_count)}: ` +
            'any with failed or stuck I/O, then the busiest.';
    const isStacked =
        deviceSources.some(({device}) => device.mounts.length || device.beneath.length);

    fill(byId('devices'), heading('Devices', 'Choose one to plot it above.', cut),
         isStacked && stackDiagram(), deviceTable(),
         make('div', 'pair', operationTable(), intervalTable()));
}

function showCommands() {
    const {commands, opcode_count} = data.summary;
    /** @type {Table<Opcode>} */
    const table = new Table([
        {title: 'Device', value: opcode => opcode.device},
        nameColumn('Command', opcode => opcode.name ?? 'not seen'),
        numberColumn('Count', opcode => opcode.count, formatCount),
        numberColumn('Errors', opcode => opcode.errors, formatCount),
        numberColumn('Timeouts', opcode => opcode.timeouts, formatCount),
        numberColumn('Retries', opcode => opcode.retries, formatCount),
        ...latencyColumns((/** @type {Opcode} */ opcode) => opcode.latency),
    ]);
    const cut = opcode_count > commands.length &&
                ` These are the first ${commands.length} of ${formatCount(opcode_count)}.`;

    fill(byId('commands'), heading('Commands', 'SCSI and NVMe. ', wholePageRemark(), cut),
         table.show(commands));
}
