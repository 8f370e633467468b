// Run inside the page: tries each kind of axis on ranges from a nanosecond or a byte up to 2^64.

let seed = 1;
const random = () => (seed = seed * 48271 % 2147483647) / 2147483647;
const upTo = bits => Math.ceil(2 ** (random() * bits));
const result = {ticks: 0, broken: []};

function check(what, ticks, from, to, {fewest, most, room = () => 0}) {
    const labels = ticks.map(tick => tick.label);
    const slack = (to - from) * 1e-6 + to * 1e-15;
    const isSound = ticks.length >= fewest && ticks.length <= most &&
        new Set(labels).size === labels.length &&
        !/NaN|undefined|Infinity|e[-+]|\d{21}/.test(labels.join()) &&
        ticks.every(({value, label}, i) => value >= from - slack && value <= to + slack &&
                        (!i || value - ticks[i - 1].value > room(label)));

    result.ticks += ticks.length;
    if (!isSound && result.broken.length < 5)
        result.broken.push({what, from, to, labels: labels.slice(0, 20)});
}

for (let round = 0; round < 1000; round++) {
    const [from, length, width] = [upTo(63) - 1, upTo(63), 100 + upTo(11)];
    const to = from + length;
    const room = label => label.length * 7 / width * (to - from);

    clock = round % 2 ? null : {midnightMs: 1e12, sinceMidnightNs: Math.floor(random() * 864e11)};
    check('moments', momentTicks(from, to, width), from, to,
          {fewest: width > 1000 && to < 2 ** 52 ? 1 : 0, most: width / 50, room});

    for (const [name, scale] of Object.entries(SCALES)) {
        const peak = 2 ** (random() * 90 - 30);
        check(name, valueTicks(scale, peak, 3), 0, peak, {fewest: 2, most: 4});
    }

    const lowNs = upTo(60);
    const highNs = Math.min(lowNs * 3 * upTo(62), 2 ** 64);
    check('latencies', latencyTicks(lowNs, highNs), lowNs, highNs, {fewest: 1, most: 13});

    const bytes = (32 + Math.floor(random() * 96)) * 2 ** (12 + Math.floor(random() * 54));
    const {ticks} = offsetTicks(BigInt(upTo(64) - 1), bytes);
    check('offsets', ticks, 0, bytes, {fewest: 2, most: 6});
}
return result;
