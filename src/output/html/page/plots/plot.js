// What the plots of the timeline share: the bins of time, a canvas, and axes.

/**
 * A plot's room, in CSS pixels. The labels of its scale are to the left of x = 0.
 * @typedef {object} Frame
 * @property {CanvasRenderingContext2D} pen
 * @property {number} width
 * @property {number} height
 * @property {Stretch[]} bins
 * @property {Tick[]} ticks
 * @property {(ns: number) => number} x
 */

/**
 * @typedef {object} Plot
 * @property {string} name
 * @property {string} [title] Without one, it continues the plot above.
 * @property {number} height
 * @property {(frame: Frame) => Child[]} draw Returns the legend.
 * @property {(bin: number, y: number|null) => Fact[]} describe `y` is null for the keyboard.
 * @property {(bin: number) => void} [click]
 */

const GUTTER = 104;
const PLOT_MARGIN = 7;  // above and below, for the labels of the scale

/** @param {string} name */
function colour(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Whole steps to each. A short last bin would make rates jump, so it joins its neighbour.
 * @param {Stretch} stretch
 * @param {number} width
 */
function makeBins(stretch, width) {
    const NARROWEST = 6;
    const size = Math.ceil((stretch.to - stretch.from) / Math.max(width / NARROWEST, 1));
    /** @type {Stretch[]} */
    const bins = [];

    for (let from = stretch.from; from < stretch.to; from += size) {
        const bin = {from, to: Math.min(from + size, stretch.to)};
        if (bins.length && lengthOf(bin) < lengthOf(bins[0]) / 2)
            bins[bins.length - 1].to = bin.to;
        else
            bins.push(bin);
    }
    return bins;
}

/**
 * The bin that holds a step, or -1.
 * @param {Stretch[]} bins
 * @param {number} step
 */
function binOf(bins, step) {
    if (step < bins[0].from || step >= bins[bins.length - 1].to)
        return -1;
    return Math.min(Math.floor((step - bins[0].from) / (bins[0].to - bins[0].from)),
                    bins.length - 1);
}

/**
 * To a whole pixel of the screen, so that neighbours meet without a seam.
 * @param {number} position
 */
function snap(position) {
    return Math.round(position * devicePixelRatio) / devicePixelRatio;
}

/**
 * The left edge and the width.
 * @param {Frame} frame
 * @param {Stretch} stretch
 */
function edgesOf(frame, stretch) {
    const left = snap(frame.x(timeAt(stretch.from)));
    return [left, Math.max(snap(frame.x(timeAt(stretch.to))) - left, 1)];
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 * @param {Stretch[]} bins
 * @return {Frame}
 */
function makeFrame(canvas, width, height, bins) {
    const pen = canvas.getContext('2d');
    const startNs = timeAt(view.stretch.from);
    const lengthNs = lengthOf(view.stretch);
    if (!pen)
        throw new Error('this browser cannot draw');

    canvas.style.width = `${width + GUTTER}px`;
    canvas.style.height = `${height + 2 * PLOT_MARGIN}px`;
    canvas.style.margin = `${- PLOT_MARGIN}px 0`;
    canvas.width = (width + GUTTER) * devicePixelRatio;
    canvas.height = (height + 2 * PLOT_MARGIN) * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(snap(GUTTER), snap(PLOT_MARGIN));
    pen.font = `11px ${getComputedStyle(document.body).fontFamily}`;
    pen.textBaseline = 'middle';

    const ticks = momentTicks(startNs, startNs + lengthNs, width);
    return {pen, width, height, bins, ticks, x: ns => (ns - startNs) / lengthNs * width};
}

/**
 * @param {Frame} frame
 * @param {number} y
 * @param {string} label
 */
function drawLabel({pen}, y, label) {
    pen.fillStyle = colour('muted');
    pen.textAlign = 'right';
    pen.fillText(label, -8, y);
}

/**
 * The plot's ground, with a line at each round time and at each level.
 * @param {Frame} frame
 * @param {[number, string][]} levels
 */
function drawGround(frame, levels) {
    const {pen, width, height} = frame;

    pen.fillStyle = colour('ground');
    pen.fillRect(0, 0, width, height);
    pen.fillStyle = colour('rule');
    for (const {value} of frame.ticks)
        pen.fillRect(Math.min(Math.round(frame.x(value)), width - 1), 0, 1, height);
    for (const [y] of levels)
        pen.fillRect(0, Math.min(Math.round(y), height - 1), width, 1);
    for (const [y, label] of levels)
        drawLabel(frame, y, label);
}

/** @return {Plot} */
function timeAxis() {
    return {
        name: 'axis',
        height: 20,
        describe: () => [],
        draw(frame) {
            const {pen, width} = frame;
            pen.fillStyle = colour('muted');
            pen.textAlign = 'center';
            for (const {value, label} of frame.ticks) {
                const rightmost = width - pen.measureText(label).width / 2;
                pen.fillText(label, Math.min(frame.x(value), rightmost), 11);
            }
            return [];
        },
    };
}
