#include "output/format/json.h"
#include "output/compare/printers.h"
#include "wording/comparison.h"

static const char *const side_keys[SIDE_COUNT] = {"before", "after"};

static void write_subject(struct json *json, bool of_device, const char *subject, const char *what)
{
    json_string(json, "call", of_device ? NULL : what);
    json_string(json, "comm", of_device ? NULL : subject);
    json_string(json, "op", of_device ? what : NULL);
    json_string(json, "device", of_device ? subject : NULL);
}

static void write_change(struct json *json, const struct change *change, bool of_device)
{
    const struct measure *measure = pairing_latest(change->pairing);
    const struct measure_part *part = change->part;
    const char *culprit = of_device ? measure->subject : part->culprit;

    json_begin_object(json, NULL);
    write_subject(json, of_device, measure->subject, measure->what);
    json_string(json, "stage", name_of(&stage_names, part->stage));
    json_string(json, "reason", part->reason ? part->reason->id : NULL);
    if (culprit) {
        json_begin_object(json, "culprit");
        json_string(json, "kind", of_device ? "device" : part->culprit_kind);
        json_string(json, "name", culprit);
        json_null(json, "pid");
        json_end_object(json);
    } else {
        json_null(json, "culprit");
    }
    json_unsigned(json, "before_ns", change->ns[BEFORE]);
    json_unsigned(json, "after_ns", change->ns[AFTER]);
    json_end_object(json);
}

static void write_measure(struct json *json, const char *key, const struct measure *measure)
{
    if (!measure) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    json_unsigned(json, "count", measure->latency.count);
    json_unsigned(json, "mean_ns", measure_mean_ns(measure));
    json_unsigned(json, "p50_ns", histogram_percentile(&measure->latency, 50));
    json_unsigned(json, "p99_ns", histogram_percentile(&measure->latency, 99));
    json_unsigned(json, "max_ns", measure->latency.max);
    json_end_object(json);
}

static void write_pairings(struct json *json, const pairing_list *list, bool of_device)
{
    json_begin_array(json, of_device ? "devices" : "calls");
    vec_for_each (pairing, list) {
        bool is_judged = pairing_is_whole(pairing) && pairing->matters;

        json_begin_object(json, NULL);
        write_subject(json, of_device, pairing_latest(pairing)->subject,
                      pairing_latest(pairing)->what);
        json_string(json, "verdict",
                    is_judged ? name_of(&trend_names, pairing_trend(pairing)) : NULL);
        json_bool(json, "tail_only", pairing->tail != TREND_SAME);
        json_bool(json, "inconclusive", pairing->inconclusive);
        for (enum side side = BEFORE; side < SIDE_COUNT; side++)
            write_measure(json, side_keys[side], pairing->measures[side]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_circumstances(struct json *json, const struct comparison *comparison)
{
    json_begin_array(json, "settings");
    vec_for_each (setting, &comparison->settings) {
        json_begin_object(json, NULL);
        json_string(json, "scope", name_of(&setting_scope_names, setting->scope));
        json_string(json, "of", setting->owner);
        json_string(json, "name", setting->name);
        for (enum side side = BEFORE; side < SIDE_COUNT; side++)
            json_string(json, side_keys[side], setting->values[side]);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "load");
    vec_for_each (load, &comparison->loads) {
        json_begin_object(json, NULL);
        write_subject(json, load->of_device, load->subject, load->what);
        json_string(json, "name", name_of(&load_aspect_names, load->aspect));
        for (enum side side = BEFORE; side < SIDE_COUNT; side++)
            json_real(json, side_keys[side], load->values[side]);
        json_end_object(json);
    }
    json_end_array(json);
}

void comparison_write_json(struct writer *out, const struct comparison *comparison,
                           const char *const names[SIDE_COUNT])
{
    struct json json = {.out = out};

    json_begin_object(&json, NULL);
    json_string(&json, "verdict", name_of(&trend_names, comparison->verdict));
    json_string(&json, "text", comparison_sentence(comparison).text);
    json_string(&json, "basis", comparison->by_ios ? "ios" : "calls");
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        json_begin_object(&json, side_keys[side]);
        json_string(&json, "trace", names[side]);
        json_unsigned(&json, "duration_ns", comparison->digests[side]->duration_ns);
        json_bool(&json, "complete", comparison->digests[side]->complete);
        json_end_object(&json);
    }
    json_begin_array(&json, "changes");
    vec_for_each (change, &comparison->changes)
        write_change(&json, change, comparison->by_ios);
    json_end_array(&json);
    write_circumstances(&json, comparison);
    write_pairings(&json, &comparison->calls, false);
    write_pairings(&json, &comparison->ios, true);
    json_end_object(&json);
    json_end_line(&json);
}
