// A flame graph that hangs from the top: user code, then the call, the reason and the culprit.

/**
 * @typedef {object} Flame
 * @property {string} name
 * @property {string} className
 * @property {number} ns
 * @property {number} example A call from its largest stack.
 * @property {Flame|null} parent
 * @property {Map<string, Flame>} children
 */

/** @return {Flame} */
function flameTree() {
    /** @type {Map<number, string[]>} */
    const stacks = new Map();
    /** @type {Flame} */
    const root =
        {name: 'all', className: 'frame', ns: 0, example: 0, parent: null, children: new Map()};

    for (const line of data.flames.flames) {
        const {comm, stack, frames, call, reason, stage, culprit, total_ns, example} = line;
        if (frames)
            stacks.set(stack, [...frames].reverse());

        const path = [
            ...[comm, ...stacks.get(stack) ?? []].map(name => [name, 'frame']), [call, 'called'],
            [reason, `cause stage-${stage}`], ...culprit ? [[culprit, `cause stage-${stage}`]] : []
        ];
        let flame = root;

        root.ns += total_ns;
        root.example ||= example;
        for (const [name, className] of path) {
            const child = flame.children.get(className + name) ??
                          {name, className, ns: 0, example, parent: flame, children: new Map()};
            flame.children.set(className + name, child);
            child.ns += total_ns;
            flame = child;
        }
    }
    return root;
}

/**
 * The frames that every stack starts with say little, and could fill the screen.
 * @param {Flame} root
 */
function firstFlame(root) {
    const FRAMES_KEPT = 5;
    const trunk = [root];

    for (let flame = root; flame.children.size === 1;) {
        [flame] = flame.children.values();
        if (flame.className === 'frame')
            trunk.push(flame);
    }
    return trunk[Math.max(trunk.length - FRAMES_KEPT, 0)];
}

/**
 * The least time that is drawn: a sliver, or more where that would make too many frames.
 * @param {Flame} top
 */
function thinnestNs(top) {
    const MOST_FRAMES = 600;
    const times = reachableFrom(top, ({children}) => [...children.values()]).map(({ns}) => ns);
    const [firstLeftOut = 0] = times.sort((a, b) => b - a).slice(MOST_FRAMES);
    return Math.max(top.ns * 0.004, firstLeftOut + 1);
}

/**
 * @param {Flame} top
 * @param {(flame: Flame) => void} zoom
 */
function flameGraph(top, zoom) {
    const THINNEST_TAB_STOP = 0.05;
    const leastNs = thinnestNs(top);

    /**
     * @param {Flame} flame
     * @param {number} wholeNs Of the frame that it hangs from.
     * @return {HTMLElement}
     */
    const draw = (flame, wholeNs) => {
        const children = [...flame.children.values()].filter(({ns}) => ns >= leastNs);
        const control = button(flame.className, () => zoom(flame), make('span', '', flame.name));
        /** @type {Fact[]} */
        const facts = [
            ['waited', formatDuration(flame.ns)], ['of the graph', formatShare(flame.ns / top.ns)]
        ];
        const below = children.sort((a, b) => b.ns - a.ns).map(child => draw(child, flame.ns));
        const element = make('div', 'flame', withTooltip(control, flame.name, facts),
                             make('div', '', ...below));

        control.tabIndex = flame.ns < top.ns * THINNEST_TAB_STOP ? -1 : 0;
        element.style.width = `${flame.ns / wholeNs * 100}%`;
        return element;
    };
    return draw(top, top.ns);
}

function showFlames() {
    const root = flameTree();
    const [summary, graph] = [make('p', 'zoomed'), make('div', 'flames')];
    const left = data.flames.left_out_ns > 0 &&
                 ` Smaller stacks with ${formatDuration(data.flames.left_out_ns)} are left out.`;

    /** @param {Flame} top */
    const draw = top => {
        const {parent} = top;
        const zoom = (/** @type {Flame} */ flame) => redraw(() => draw(flame));

        fill(summary, make('b', '', top.name),
             make('span', 'remark', `${formatDuration(top.ns)}, ${formatShare(top.ns / root.ns)}`),
             callLink(top.example, `Call ${top.example}`),
             parent && button('more', () => zoom(parent), 'Its caller'),
             parent && button('more', () => zoom(root), 'All'));
        fill(graph, flameGraph(top, zoom));
    };

    fill(byId('flames'),
         heading('Which code waited', 'The calls that were slow enough to have their stack taken. ',
                 wholePageRemark(true), left),
         summary, graph);
    draw(firstFlame(root));
}
