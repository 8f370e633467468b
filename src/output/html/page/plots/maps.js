// The latency heat map and the offset map.

/**
 * The lowest row of any of the grids, and the one after the highest.
 * @param {Grid[]} grids
 */
function rowSpan(grids) {
    const rows = grids.flat().map(row => row[0]);
    return [Math.min(...rows), Math.max(...rows) + 1];
}

/**
 * Amounts by bin and row. A column of several steps is shared among their bins.
 * @param {Grid[]} grids
 * @param {Stretch[]} bins
 */
function amountsByBin(grids, bins, stepsPerColumn = 1) {
    /** @type {number[][]} */
    const amounts = bins.map(() => []);

    for (const grid of grids) {
        forEachCell(grid, (row, column, amount) => {
            const first = column * stepsPerColumn;
            const end = Math.min(first + stepsPerColumn, WHOLE.to);
            for (let step = first; step < end; step++) {
                const rows = amounts[binOf(bins, step)];
                if (rows)
                    rows[row] = (rows[row] ?? 0) + amount / (end - first);
            }
        });
    }
    return amounts;
}

/** A scale of colours, from page.css. */
function heatColours() {
    const SHADES = 64;
    const pen = Object.assign(make('canvas'), {width: SHADES, height: 1}).getContext('2d');
    const stops = colour('heat').split(',');
    if (!pen)
        return stops;

    const gradient = pen.createLinearGradient(0, 0, SHADES, 0);
    stops.forEach((stop, i) => gradient.addColorStop(i / (stops.length - 1), stop.trim()));
    pen.fillStyle = gradient;
    pen.fillRect(0, 0, SHADES, 1);

    const pixels = pen.getImageData(0, 0, SHADES, 1).data;
    return Array.from({length: SHADES}, (_, i) => `rgb(${pixels.slice(4 * i, 4 * i + 3).join()})`);
}

/** Rows from `low` up to `high`, laid over a plot's height. */
class Rows {
    /**
     * @param {number} low
     * @param {number} high
     * @param {number} height
     */
    constructor(low, high, height) {
        this.low = low;
        this.high = high;
        this.height = height;
    }

    /** @param {number} row */
    y(row) {
        return (this.high - row) / (this.high - this.low) * this.height;
    }

    /** @param {number} y */
    at(y) {
        return Math.floor(this.high - y / this.height * (this.high - this.low));
    }

    /**
     * @param {Frame} frame
     * @param {number} bin
     * @param {number} row
     * @param {number} from This and `to` are shares of the cell's width.
     */
    paint(frame, bin, row, from = 0, to = 1) {
        const [left, width] = edgesOf(frame, frame.bins[bin]);
        const top = snap(this.y(row + 1));
        const [start, end] = [snap(left + from * width), snap(left + to * width)];
        frame.pen.fillRect(start, top, end - start, Math.max(snap(this.y(row)) - top, 3));
    }
}

/**
 * @param {Rows} rows
 * @return {[number, string][]}
 */
function latencyLevels(rows) {
    const rowOf = (/** @type {number} */ ns) => Math.log2(ns) * data.history.rows_per_doubling;
    return latencyTicks(latencyAt(rows.low), latencyAt(rows.high))
        .map(({value, label}) => [rows.y(rowOf(value)), label]);
}

/**
 * @param {Source} source
 * @return {Plot|null}
 */
function heatMap(source) {
    const {device, track} = source;
    const activities = view.activity ? [view.activity] : ACTIVITIES;
    const SPARE_ROWS = 3;
    const FEWEST_AT_THE_TOP = 4;  // or a cell with two would look as hot as any can
    const [low, high] = rowSpan(Object.values(track?.latencies ?? {}));
    const rows = new Rows(low - SPARE_ROWS, high + SPARE_ROWS, 220);
    const unit = device ? 'I/O' : 'call';
    /** @type {number[][]} */
    let counts = [];
    /** @type {Stretch[]} */
    let bins = [];
    if (!track || low >= high)
        return null;

    /** @type {Plot['draw']} */
    const draw = frame => {
        bins = frame.bins;
        counts = amountsByBin(activities.map(activity => track.latencies[activity]), bins);

        const peak = largest(counts.map(largest));
        const most = Math.max(peak, FEWEST_AT_THE_TOP);
        const colours = heatColours();

        drawGround(frame, latencyLevels(rows));
        counts.forEach((column, bin) => column.forEach((count, row) => {
            const heat = Math.log(count) / Math.log(most);
            frame.pen.fillStyle = colours[Math.round(heat * (colours.length - 1))];
            rows.paint(frame, bin, row);
        }));
        return [peak > 0 && make('span', 'key', '1', make('i', 'swatch heat'),
                                 `${plural(most, unit)} in a cell`)];
    };

    /** @type {Plot['describe']} */
    const describe = (bin, y) => {
        const row = rows.at(y ?? 0);
        const band = `${formatDuration(latencyAt(row))} to ${formatDuration(latencyAt(row + 1))}`;
        const latency = !view.activity && latencyOf(source, bins[bin]);
        /** @type {Fact[]} */
        const facts = [['all latencies', plural(sum(counts[bin]), unit)]];

        if (y !== null)
            facts.unshift([band, plural(counts[bin][row] ?? 0, unit)]);
        if (latency)
            facts.push(['mean', formatDuration(latency.mean_ns)],
                       ['slowest', formatDuration(latency.max_ns)]);
        return facts;
    };
    return {name: 'heat', height: rows.height, draw, describe};
}

/**
 * @param {Source} source
 * @return {Plot|null}
 */
function offsetMap({offsets}) {
    const FEWEST_ROWS = 32;
    const FAINTEST = 0.45;  // as in .shaded, in page.css
    if (!offsets)
        return null;

    const [, high] = rowSpan([offsets.read, offsets.write]);
    const rows = new Rows(0, Math.max(high, FEWEST_ROWS), 160);
    const rowBytes = offsets.sectors_per_row * SECTOR_BYTES;
    const sectorAt = (/** @type {number} */ row) =>
        (BigInt(offsets.first_sector) + BigInt(row) * BigInt(offsets.sectors_per_row))
            .toLocaleString('en-US');
    const {isRelative, ticks} = offsetTicks(BigInt(offsets.first_sector), rows.high * rowBytes);
    /** @type {number[][][]} By direction, bin and row. */
    let counts = [];

    /** @type {Plot['draw']} */
    const draw = frame => {
        counts = DIRECTIONS.map(
            direction => amountsByBin([offsets[direction]], frame.bins, offsets.steps_per_column));
        drawGround(frame, ticks.map(({value, label}) => [rows.y(value / rowBytes), label]));

        const peaks = counts.map(bins => largest(bins.map(largest)));
        const most = Math.max(...peaks);
        const isShaded = most > 1;

        DIRECTIONS.forEach((direction, i) => {
            frame.pen.fillStyle = colour(direction);
            counts[i].forEach((column, bin) => column.forEach((count, row) => {
                // A cell with both is split, since a blend would be a colour of neither.
                const hasBoth = counts[1 - i][bin][row] > 0;
                const heat = isShaded ? Math.log(Math.max(count, 1)) / Math.log(most) : 1;
                frame.pen.globalAlpha = FAINTEST + (1 - FAINTEST) * heat;
                rows.paint(frame, bin, row, hasBoth ? i / 2 : 0, hasBoth ? (i + 1) / 2 : 1);
            }));
        });
        return [
            isRelative && make('span', '', `counted from sector ${sectorAt(0)}`),
            ...DIRECTIONS.map((direction, i) => peaks[i] > 0 &&
                                  key(`${direction}${isShaded ? ' shaded' : ''}`, `${direction}s`)),
            isShaded && make('span', '', `1 to ${formatCount(most)} in a cell`),
        ];
    };

    /** @type {Plot['describe']} */
    const describe = (bin, y) => {
        const row = Math.max(rows.at(y ?? 0), 0);
        const about = offsets.steps_per_column > 1 ? 'about ' : '';
        /** @type {Fact[]} */
        const facts = DIRECTIONS.map((direction, i) => {
            const count = y === null ? sum(counts[i][bin]) : counts[i][bin][row] ?? 0;
            return [key(direction, `${direction}s`), about + plural(count, 'I/O')];
        });
        return y === null ? facts :
                            [['sectors', `${sectorAt(row)} to ${sectorAt(row + 1)}`], ...facts];
    };
    return {name: 'offsets', title: 'Offsets', height: rows.height, draw, describe};
}
