-- The hosts by their slow calls, each with the reason and the culprit that took most of its time.
CREATE OR REPLACE VIEW worst_hosts AS
WITH latency AS (
    SELECT host, count(*) AS calls,
        round(quantile_disc(total_ns, 0.5) / 1e6, 3) AS p50_ms,
        round(quantile_disc(total_ns, 0.99) / 1e6, 3) AS p99_ms,
        round(max(total_ns) / 1e6, 3) AS max_ms
    FROM calls GROUP BY host
), largest AS (
    SELECT host, reason, culprit.name AS culprit,
        round(sum(total_ns) / sum(sum(total_ns)) OVER (PARTITION BY host), 2) AS share
    FROM segments GROUP BY host, reason, culprit.name
    QUALIFY row_number() OVER (PARTITION BY host ORDER BY sum(total_ns) DESC, reason) = 1
), soundness AS (
    SELECT host, bool_and(complete) AS complete FROM traces GROUP BY host
)
FROM latency LEFT JOIN largest USING (host) JOIN soundness USING (host)
ORDER BY p99_ms DESC, host;

-- Disks whose median time for a kind and size of request is several times that of their peers: the
-- other disks of the same type (NVMe, SCSI, rotational or not) that did such requests.
CREATE OR REPLACE MACRO odd_disks(min_ratio := 3, min_ios := 20) AS TABLE
WITH disks AS (
    SELECT trace, name AS device,
        list_sort(list_intersect(flags, ['nvme', 'scsi', 'rotational'])) AS type
    FROM devices WHERE len(lowers) = 0
), medians AS (
    SELECT host, device, type, op,
        if(bytes = 0, 0, (2 ** ceil(log2(greatest(bytes, 1))))::BIGINT) AS up_to_bytes,
        count(*) AS ios, median(device_ns) AS ns
    FROM ios JOIN disks USING (trace, device)
    WHERE completion = 'done' AND error = 0 AND device_ns IS NOT NULL
    GROUP BY ALL
), compared AS (
    SELECT *, count(*) OVER others AS peers, median(ns) OVER others AS peers_ns
    FROM medians WHERE ios >= min_ios
    WINDOW others AS (PARTITION BY type, op, up_to_bytes
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW)
)
SELECT host, device, type, op, up_to_bytes, ios, round(ns / 1e6, 3) AS p50_ms,
    peers, round(peers_ns / 1e6, 3) AS peers_p50_ms, round(ns / peers_ns, 1) AS ratio
FROM compared WHERE peers >= 2 AND ns >= min_ratio * peers_ns
ORDER BY ratio DESC, host, device;

-- Programs, kernel jobs and cgroups that kept other programs waiting on several hosts.
CREATE OR REPLACE MACRO common_culprits(min_hosts := 2) AS TABLE
WITH culprits AS (
    SELECT s.culprit.kind AS kind, s.culprit.name AS culprit, count(DISTINCT s.host) AS hosts,
        round(sum(s.total_ns) / 1e9, 3) AS waited_s,
        list(DISTINCT c.comm ORDER BY c.comm) AS victims,
        list(DISTINCT s.host ORDER BY s.host) AS on_hosts
    FROM segments s JOIN calls c ON (c.trace, c.id) = (s.trace, s.call_id)
    WHERE s.culprit.kind <> 'device' AND s.culprit.name IS DISTINCT FROM c.comm
        AND s.culprit.pid IS DISTINCT FROM c.pid
    GROUP BY s.culprit.kind, s.culprit.name
)
FROM culprits WHERE hosts >= min_hosts ORDER BY waited_s DESC, culprit;

-- The periods in which several hosts were each in a long call, which points to something that they
-- share. It is as exact as their clocks agree.
CREATE OR REPLACE MACRO simultaneous_stalls(min_ms := 100, min_hosts := 2) AS TABLE
WITH stalls AS (
    SELECT host, reason, epoch_ns(time) AS from_ns, epoch_ns(time) + total_ns AS to_ns
    FROM calls WHERE total_ns >= min_ms * 1e6 AND time IS NOT NULL
), edges AS (
    SELECT host, unnest([from_ns, to_ns]) AS ns, unnest([1, -1]) AS step FROM stalls
), on_host AS (
    SELECT ns, sum(step) AS step,
        sum(sum(step)) OVER (PARTITION BY host ORDER BY ns) AS open_calls
    FROM edges GROUP BY host, ns
), in_fleet AS (
    SELECT ns, sum(sum(sign(open_calls) - sign(open_calls - step))) OVER (ORDER BY ns) AS hosts
    FROM on_host GROUP BY ns
), changes AS (
    SELECT ns, stalled FROM (SELECT ns, hosts >= min_hosts AS stalled FROM in_fleet)
    QUALIFY stalled <> lag(stalled, 1, false) OVER (ORDER BY ns)
), periods AS (
    SELECT ns AS from_ns, lead(ns) OVER (ORDER BY ns) AS to_ns FROM changes QUALIFY stalled
)
SELECT make_timestamp_ns(p.from_ns) AS time, round((p.to_ns - p.from_ns) / 1e6, 3) AS ms,
    count(DISTINCT host) AS hosts, list(DISTINCT host ORDER BY host) AS on_hosts,
    list(DISTINCT reason ORDER BY reason) AS reasons
FROM periods p JOIN stalls s ON s.from_ns < p.to_ns AND s.to_ns > p.from_ns
GROUP BY p.from_ns, p.to_ns ORDER BY hosts DESC, ms DESC;
