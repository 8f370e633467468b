// The device stack as a diagram: filesystems on top, and each device above those it is built on.

/** @typedef {Source & {device: Device}} Disk */

/**
 * How many devices lie beneath it, by the longest way down.
 * @param {Disk} disk
 * @param {Map<Disk, number>} known
 * @return {number}
 */
function heightOf(disk, known) {
    if (!known.has(disk)) {
        known.set(disk, 0);  // a damaged trace may have a loop
        known.set(disk, largest(disksBeneath(disk).map(lower => 1 + heightOf(lower, known))));
    }
    return known.get(disk) ?? 0;
}

/** The groups of devices that touch each other. */
function stacks() {
    const sharesMount = (/** @type {Disk} */ a, /** @type {Disk} */ b) =>
        a.device.mounts.some(({path}) => b.device.mounts.some(other => other.path === path));
    const neighbours =
        (/** @type {Disk} */ disk) => [...disksAbove(disk), ...disksBeneath(disk),
                                       ...deviceSources.filter(other => sharesMount(disk, other))];
    /** @type {Disk[][]} */
    const groups = [];

    for (const disk of deviceSources) {
        if (!groups.some(group => group.includes(disk)))
            groups.push(reachableFrom(disk, neighbours));
    }
    return groups.map(group => deviceSources.filter(disk => group.includes(disk)));
}

/** @param {Disk} disk */
function diskNode(disk) {
    const {device, track} = disk;
    const traits = [
        device.flags.find(flag => ['md', 'dm', 'rotational'].includes(flag)),
        device.bytes && formatSize(device.bytes),
        device.flags.includes('write_cache') && 'write cache',
    ];
    const figures = make('span', 'figures');
    const node =
        button('node', () => changeView({source: disk}),
               make('strong', '',
                    clipped(device.alias ? `${device.name} (${device.alias})` : device.name)),
               make('span', 'remark', traits.filter(Boolean).join(' · ')), figures);

    followView(() => {
        const latency = latencyOf(track, view.stretch);
        const errors = total(track, ['errors'], view.stretch);
        const iops = formatNumber(perSecond(track, ACTIVITIES, view.stretch));

        node.setAttribute('aria-pressed', String(view.source === disk));
        fill(figures, `${iops} IOPS`, latency && ` · mean ${formatDuration(latency.mean)}`,
             errors > 0 && make('span', 'trouble', plural(errors, 'error')));
    });
    return node;
}

/**
 * @param {SVGPathElement} path
 * @param {HTMLElement} parent
 * @param {[HTMLElement, HTMLElement][]} edges
 */
function drawEdges(path, parent, edges) {
    const origin = parent.getBoundingClientRect();
    const curves = edges.map(ends => {
        const [upper, lower] = ends.map(end => end.getBoundingClientRect());
        const [x1, x2] = [upper, lower].map(box => box.left + box.width / 2 - origin.left);
        const [y1, y2] = [upper.bottom - origin.top, lower.top - origin.top];
        return `M${x1} ${y1}C${x1} ${(y1 + y2) / 2} ${x2} ${(y1 + y2) / 2} ${x2} ${y2}`;
    });
    path.setAttribute('d', curves.join(''));
}

/**
 * @param {Disk[]} disks
 * @param {HTMLElement} parent
 */
function showStack(disks, parent) {
    const SVG = 'http://www.w3.org/2000/svg';
    const [svg, path] =
        [document.createElementNS(SVG, 'svg'), document.createElementNS(SVG, 'path')];
    const nodes = disks.map(diskNode);
    const heights = new Map();
    const levels = disks.map(disk => heightOf(disk, heights));
    /** @type {Map<string, HTMLElement>} */
    const mounts = new Map();
    /** @type {[HTMLElement, HTMLElement][]} */
    const edges = [];

    disks.forEach((disk, i) => {
        for (const {path, type, device} of disk.device.mounts) {
            const remark = device === disk.name ? type : `${type} on ${device}`;
            const mount =
                mounts.get(path) ?? make('div', 'node mount', make('strong', '', clipped(path)),
                                         make('span', 'remark', remark));
            mounts.set(path, mount);
            edges.push([mount, nodes[i]]);
        }
        for (const lower of disksBeneath(disk))
            edges.push([nodes[i], nodes[disks.indexOf(lower)]]);
    });

    const rows = multiplesBetween(0, largest(levels), 1)
                     .reverse()
                     .map(level => nodes.filter((_, i) => levels[i] === level));
    const stack = make('div', 'stack', svg,
                       ...[[...mounts.values()], ...rows].map(row => row.length > 0 &&
                                                                     make('div', 'level', ...row)));

    svg.append(path);
    parent.append(stack);
    new ResizeObserver(() => drawEdges(path, stack, edges)).observe(stack);
}
