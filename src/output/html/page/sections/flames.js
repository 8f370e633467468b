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
 * @param {Flame} flame
 * @param {Flame} top
 * @param {(flame: Flame) => void} zoom
 * @return {HTMLElement}
 */
function flameElement(flame, top, zoom) {
    const THINNEST = 0.004;
    const children = [...flame.children.values()].filter(({ns}) => ns >= top.ns * THINNEST);
    const control = button(flame.className, () => zoom(flame), make('span', '', flame.name));
    const element = make('div', 'flame', withTooltip(control, flame.name, [
                             ['waited', formatDuration(flame.ns)],
                             ['of the graph', formatShare(flame.ns / top.ns)],
                         ]),
                         make('div', '', ...children.sort((a, b) => b.ns - a.ns).map(
                                             child => flameElement(child, top, zoom))));

    element.style.width = flame === top ? '100%' : `${flame.ns / (flame.parent?.ns ?? 1) * 100}%`;
    return element;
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
        fill(graph, flameElement(top, top, zoom));
    };

    fill(byId('flames'),
         heading('Which code waited', 'The calls that were slow enough to have their stack taken. ',
                 wholePageRemark(true), left),
         summary, graph);
    draw(firstFlame(root));
}
