// What the reader has chosen to look at.

/** The device that a finding blames, or else the busiest at the top of a stack. */
function firstSource() {
    const blamed = data.summary.findings[0]?.culprit;
    const business = (/** @type {Source} */ source) => total(source.track, ACTIVITIES, WHOLE);
    const busiest = deviceSources.filter(business).sort((a, b) => business(b) - business(a));

    return busiest.find(source => blamed?.kind === 'device' && source.name === blamed.name) ??
           busiest.find(source => !disksAbove(source).some(business)) ?? sources.find(() => true);
}

const view = {
    stretch: WHOLE,
    source: firstSource(),
    activities: ACTIVITIES,  // those in the heat map
};

/** @type {(() => void)[]} */
const viewListeners = [];

/**
 * Draws now, and again whenever the view, the window's width or the theme changes.
 * @param {() => void} draw
 */
function followView(draw) {
    viewListeners.push(draw);
    draw();
}

/** @param {Partial<typeof view>} change */
function changeView(change) {
    Object.assign(view, change);
    hideTooltip();
    viewListeners.forEach(draw => draw());
}

function isNarrowed() {
    return view.stretch.from > WHOLE.from || view.stretch.to < WHOLE.to;
}

/**
 * @param {number} startNs
 * @param {number} lengthNs
 * @param {Stretch} stretch
 */
function overlaps(startNs, lengthNs, stretch) {
    return startNs <= timeAt(stretch.to) && startNs + lengthNs >= timeAt(stretch.from);
}

/** @param {string} words */
function command(words) {
    return make('code', 'command', `iotrail ${words} ${data.summary.trace_word ?? 'TRACE'}`);
}
