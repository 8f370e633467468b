// The device stack as trees: a filesystem, the devices that hold it, and those they are built on.
// Nested elements cannot be mistaken at any width, as lines drawn between boxes can.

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
                    wrapped(device.alias ? `${device.name} (${device.alias})` : device.name)),
               make('span', 'remark', traits.filter(Boolean).join(' · ')), figures);

    followView(() => {
        const mean = meanLatency(track, view.stretch);
        const failed = total(track, ['failed'], view.stretch);
        const iops = formatNumber(perSecond(track, ACTIVITIES, view.stretch));

        node.setAttribute('aria-pressed', String(view.source === disk));
        fill(figures, `${iops} IOPS`, mean !== null && ` · mean ${formatDuration(mean)}`,
             failed > 0 && make('span', 'trouble', `${formatCount(failed)} failed`));
    });
    return node;
}

/**
 * @param {HTMLElement} node
 * @param {Disk[]} lowers
 * @param {Set<Disk>} drawn
 * @return {HTMLElement}
 */
function branch(node, lowers, drawn) {
    const MOST_IN_A_COLUMN = 4;
    const branches = lowers.map(lower => diskBranch(lower, drawn));
    const areMany =
        lowers.length > MOST_IN_A_COLUMN && !lowers.some(lower => disksBeneath(lower).length);
    const shown = areMany ? [make('div', 'branch', make('div', 'members', ...branches))] : branches;

    return make('div', 'branch', node, lowers.length > 0 && make('div', 'lowers', ...shown));
}

/**
 * A device that several are built on is drawn once, and only named after that.
 * @param {Disk} disk
 * @param {Set<Disk>} drawn
 */
function diskBranch(disk, drawn) {
    if (!drawn.has(disk))
        return branch(diskNode(disk), disksBeneath(disk), drawn.add(disk));

    const again = make('div', 'node again', make('strong', '', wrapped(disk.name)),
                       make('span', 'remark', 'as shown before'));
    return branch(again, [], drawn);
}

/**
 * Filesystems that lie on the same disks share a node.
 * @return {{mounts: Device['mounts'], disks: Disk[]}[]}
 */
function mountGroups() {
    /** @type {Map<string, {mount: Device['mounts'][0], disks: Set<Disk>}>} */
    const byPath = new Map();
    /** @type {Map<string, ReturnType<typeof mountGroups>[0]>} */
    const byDisks = new Map();

    for (const disk of deviceSources) {
        for (const mount of disk.device.mounts)
            byPath.set(mount.path,
                       {mount, disks: (byPath.get(mount.path)?.disks ?? new Set()).add(disk)});
    }
    for (const {mount, disks} of byPath.values()) {
        const names = [...disks].map(({name}) => name).join();
        byDisks.set(names,
                    {mounts: [...byDisks.get(names)?.mounts ?? [], mount], disks: [...disks]});
    }
    return [...byDisks.values()];
}

/** @param {ReturnType<typeof mountGroups>[0]} group */
function mountNode({mounts, disks}) {
    return make('div', 'node mount', ...mounts.flatMap(({path, type, device}) => {
        const isWholeDisk = disks.some(({name}) => name === device);
        return [
            make('strong', '', wrapped(path)),
            make('span', 'remark', isWholeDisk ? type : `${type} on ${device}`),
        ];
    }));
}

/** The tallest first, so that a shared device is drawn where it has most above it. */
function stackTrees() {
    /** @type {Set<Disk>} */
    const drawn = new Set();
    const heights = new Map();
    const height = (/** @type {Disk[]} */ disks) =>
        largest(disks.map(disk => heightOf(disk, heights)));
    const tops = [
        ...mountGroups().map(group => ({group, disks: group.disks})),
        ...deviceSources.map(disk => ({group: null, disks: [disk]})),
    ].sort((a, b) => height(b.disks) - height(a.disks));

    return tops.flatMap(({group, disks}) => {
        if (group)
            return [branch(mountNode(group), disks, drawn)];
        return drawn.has(disks[0]) ? [] : [diskBranch(disks[0], drawn)];
    });
}

function stackDiagram() {
    const FIRST_TREES = 12;
    const trees = stackTrees();
    return make('div', 'diagram', make('div', 'stacks fits', ...trees),
                foldButton(trees.slice(FIRST_TREES), 'more stack'));
}
