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
     */
    paint(frame, bin, row) {
        const [left, width] = edgesOf(frame, frame.bins[bin]);
        const top = snap(this.y(row + 1));
        frame.pen.fillRect(left, top, width, Math.max(snap(this.y(row)) - top, 2));
    }
}

/**
 * @param {Rows} rows
 * @return {[number, string][]}
 */
function latencyLevels(rows) {
    const rowOf = (/** @type {number} */ ns) => Math.log2(ns) * data.history.rows_per_doubling;
    const factors = latencyAt(rows.high - rows.low) > 1000 ? [1] : [1, 2, 5];

    return multiplesBetween(0, 18, 1)
        .flatMap(power => factors.map(factor => factor * 10 ** power))
        .filter(ns => rowOf(ns) >= rows.low && rowOf(ns) <= rows.high)
        .map(ns => [rows.y(rowOf(ns)), formatRoundDuration(ns)]);
}

/**
 * @param {Source} source
 * @return {Plot|null}
 */
function heatMap({device, track}) {
    const SPARE_ROWS = 3;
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
        counts = amountsByBin(view.activities.map(activity => track.latencies[activity]), bins);

        const most = largest(counts.map(largest));
        const colours = heatColours();

        drawGround(frame, latencyLevels(rows));
        counts.forEach((column, bin) => column.forEach((count, row) => {
            const heat = Math.log(2 * count) / Math.log(2 * most);
            frame.pen.fillStyle = colours[Math.round(heat * (colours.length - 1))];
            rows.paint(frame, bin, row);
        }));
        return [most > 0 && make('span', 'key', '1', make('i', 'swatch heat'),
                                 `${plural(most, unit)} in a cell`)];
    };

    /** @type {Plot['describe']} */
    const describe = (bin, y) => {
        const row = rows.at(y ?? 0);
        const band = `${formatDuration(latencyAt(row))} to ${formatDuration(latencyAt(row + 1))}`;
        const latency = view.activities === ACTIVITIES && latencyOf(track, bins[bin]);
        /** @type {Fact[]} */
        const facts = [['all latencies', plural(sum(counts[bin]), unit)]];

        if (y !== null)
            facts.unshift([band, plural(counts[bin][row] ?? 0, unit)]);
        if (latency)
            facts.push(['mean', formatDuration(latency.mean)],
                       ['slowest', formatDuration(latency.max)]);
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
    const FAINTEST = 0.45;
    if (!offsets)
        return null;

    const [low, high] = rowSpan([offsets.read, offsets.write]);
    const rows = new Rows(low, Math.max(high, low + FEWEST_ROWS), 160);
    const rowBytes = offsets.sectors_per_row * SECTOR_BYTES;
    const spacing = roundSizeUp((rows.high - low) * rowBytes / 5);
    const present = DIRECTIONS.filter(direction => offsets[direction].length);
    const keyOf = (/** @type {Direction} */ direction) => key(direction, `${direction}s`);
    /** @type {number[][][]} */
    let counts = [];

    // Far into a disk, round offsets would all be written alike.
    const base = low * rowBytes > 50 * spacing ? Math.floor(low * rowBytes / spacing) * spacing : 0;
    const formatOffset = (/** @type {number} */ bytes) =>
        `${base ? '+' : ''}${formatSize(bytes - base)}`;

    /** @type {Plot['draw']} */
    const draw = frame => {
        const levels = multiplesBetween(low * rowBytes, rows.high * rowBytes, spacing);

        counts = present.map(
            direction => amountsByBin([offsets[direction]], frame.bins, offsets.steps_per_column));
        drawGround(frame, levels.map(bytes => [rows.y(bytes / rowBytes), formatOffset(bytes)]));

        const most = largest(counts.flat().map(largest));
        present.forEach((direction, i) => {
            frame.pen.fillStyle = colour(direction);
            counts[i].forEach((column, bin) => column.forEach((count, row) => {
                // Where there are both, the one on top covers by its share.
                const beneath = i ? counts[0][bin][row] ?? 0 : 0;
                const strength = FAINTEST + (1 - FAINTEST) * Math.log1p(count) / Math.log1p(most);
                frame.pen.globalAlpha = strength * count / (count + beneath);
                rows.paint(frame, bin, row);
            }));
        });
        return [
            base > 0 && `from sector ${formatCount(base / SECTOR_BYTES)}`, ...present.map(keyOf)
        ];
    };

    /** @type {Plot['describe']} */
    const describe = (bin, y) => {
        const row = Math.max(rows.at(y ?? 0), low);
        const about = offsets.steps_per_column > 1 ? 'about ' : '';
        const sectors = [row, row + 1].map(edge => formatCount(edge * offsets.sectors_per_row));
        /** @type {Fact[]} */
        const facts = present.map((direction, i) => {
            const count = y === null ? sum(counts[i][bin]) : counts[i][bin][row] ?? 0;
            return [keyOf(direction), about + plural(count, 'I/O')];
        });
        return y === null ? facts : [['sectors', sectors.join(' to ')], ...facts];
    };
    return {name: 'offsets', title: 'Offsets', height: rows.height, draw, describe};
}
