// Pointing at the timeline and choosing a stretch of it, by mouse, touch or keyboard.

/** @typedef {{plot: Plot, canvas: HTMLCanvasElement, frame: Frame}} DrawnPlot */

class Cursor {
    /** @param {HTMLElement} area It holds the plots. */
    constructor(area) {
        this.area = area;
        this.band = Object.assign(make('div', 'band'), {hidden: true});
        /** @type {DrawnPlot[]} */
        this.plots = [];
        this.plot = 0;
        this.bin = 0;
        /** @type {number|null} Where the stretch that is being chosen began. */
        this.anchor = null;

        area.tabIndex = 0;
        area.addEventListener('pointerdown', event => this.press(event));
        area.addEventListener('pointermove', event => this.move(event));
        area.addEventListener('pointerup', () => this.release());
        area.addEventListener('keydown', event => this.type(event));
        // A finger leaves as soon as it is lifted, which is when its owner can read the tooltip.
        area.addEventListener('pointerleave',
                              event => event.pointerType === 'touch' || this.hide());
        for (const type of ['pointercancel', 'blur'])
            area.addEventListener(type, () => this.hide());
    }

    /** @param {DrawnPlot[]} plots */
    attach(plots) {
        const earlier = this.plots[this.plot];
        const name = earlier?.plot.name ?? 'heat';

        this.plots = plots.filter(({plot}) => plot.name !== 'axis');
        this.plot = Math.max(this.plots.findIndex(({plot}) => plot.name === name), 0);
        this.bin = Math.max(binOf(plots[0].frame.bins, earlier?.frame.bins[this.bin].from ?? 0), 0);
        this.area.hidden = !this.plots.length;
        this.area.append(this.band);
        this.hide();
    }

    hide() {
        this.anchor = null;
        this.band.hidden = true;
        hideTooltip();
    }

    /** @return {Stretch} */
    stretch() {
        const {bins} = this.plots[this.plot].frame;
        const other = this.anchor ?? this.bin;
        return {from: bins[Math.min(this.bin, other)].from, to: bins[Math.max(this.bin, other)].to};
    }

    isChoosing() {
        return this.anchor !== null && this.anchor !== this.bin;
    }

    /** @param {number|null} y Within the plot, or null for the keyboard. */
    show(y) {
        const {plot, canvas, frame} = this.plots[this.plot];
        const stretch = this.stretch();
        const [left, width] = edgesOf(frame, stretch);
        const box = canvas.getBoundingClientRect();
        const x = box.left + GUTTER + (this.bin < (this.anchor ?? 0) ? left : left + width);
        /** @type {Fact[]} */
        const facts = this.isChoosing() ? [['length', formatDuration(lengthOf(stretch))]] :
                                          plot.describe(this.bin, y);

        Object.assign(this.band.style, {left: `${GUTTER + left}px`, width: `${width}px`});
        this.band.hidden = false;
        showTooltip(x, box.top + (y ?? 0), formatStretch(stretch), facts);
    }

    /** @param {PointerEvent} event */
    move(event) {
        const boxes = this.plots.map(({canvas}) => canvas.getBoundingClientRect());
        const below = boxes.findIndex(box => event.y < box.bottom - PLOT_MARGIN);

        this.plot = below < 0 ? boxes.length - 1 : below;

        const {frame} = this.plots[this.plot];
        const x = event.x - boxes[this.plot].left - GUTTER;
        const y = event.y - boxes[this.plot].top - PLOT_MARGIN;
        const bin = frame.bins.findIndex(({to}) => x < frame.x(timeAt(to)));

        this.bin = bin < 0 ? frame.bins.length - 1 : bin;
        if (this.anchor === null && (x < 0 || y < 0 || y > frame.height))
            this.hide();
        else
            this.show(y);
    }

    /** @param {PointerEvent} event */
    press(event) {
        this.move(event);
        if (event.button || this.band.hidden)
            return;
        this.anchor = this.bin;
        this.area.setPointerCapture(event.pointerId);
    }

    release() {
        if (this.anchor !== null)
            this.confirm();
    }

    confirm() {
        if (this.isChoosing())
            changeView({stretch: this.stretch()});
        else
            this.plots[this.plot].plot.click?.(this.bin);
        this.anchor = null;
    }

    /** @param {KeyboardEvent} event */
    type(event) {
        const PAGE = 10;
        const lastBin = this.plots[this.plot].frame.bins.length - 1;
        /** @type {Record<string, [number, number]|undefined>} */
        const moves = {
            ArrowLeft: [-1, 0],
            ArrowRight: [1, 0],
            PageUp: [-PAGE, 0],
            PageDown: [PAGE, 0],
            Home: [-lastBin, 0],
            End: [lastBin, 0],
            ArrowUp: [0, -1],
            ArrowDown: [0, 1],
        };
        const move = moves[event.key];

        if (event.key === 'Enter')
            this.confirm();
        if (!move || event.altKey || event.ctrlKey || event.metaKey)
            return;
        event.preventDefault();
        this.anchor = event.shiftKey ? this.anchor ?? this.bin : null;
        this.bin = Math.max(Math.min(this.bin + move[0], lastBin), 0);
        this.plot = Math.max(Math.min(this.plot + move[1], this.plots.length - 1), 0);
        this.plots[this.plot].canvas.scrollIntoView({block: 'nearest'});
        this.show(null);
    }
}
