#include "wording/comparison.h"

#include <stdio.h>

#include "base/text.h"

struct phrase phrase_pairing(const struct pairing *pairing, bool of_device)
{
    const struct measure *measure = pairing_latest(pairing);
    struct phrase phrase = {""};

    append(phrase.text, "%s", measure->what);
    if (measure->subject && measure->subject[0])
        append(phrase.text, " %s %s", of_device ? "on" : "by", measure->subject);
    return phrase;
}

struct short_text format_growth(double growth)
{
    struct short_text result;

    if (growth >= 2)
        snprintf(result.text, sizeof(result.text), "%.*fx", growth < 9, growth + 1);
    else
        snprintf(result.text, sizeof(result.text), "%+.*f%%", growth < -0.99, growth * 100);
    return result;
}

static void say_main_change(struct sentence *out, const struct comparison *comparison,
                            const struct pairing *pairing)
{
    bool is_slower = pairing_trend(pairing) == TREND_SLOWER;

    vec_for_each (change, &comparison->changes) {
        const struct measure_part *part = change->part;
        uint64_t before_ns = change->ns[BEFORE];
        uint64_t after_ns = change->ns[AFTER];

        if (change->pairing != pairing || (after_ns > before_ns) != is_slower)
            continue;
        append(out->text, " Each spends %s %s in %s",
               format_duration(is_slower ? after_ns - before_ns : before_ns - after_ns).text,
               is_slower ? "more" : "less",
               part->reason ? part->reason->id : name_of(&stage_names, part->stage));
        if (part->culprit)
            append(out->text, " (%s)", part->culprit);
        append(out->text, ".");
        return;
    }
}

static void say_trend(struct sentence *out, const struct comparison *comparison, enum trend trend)
{
    vec_for_each (pairing, comparison_judged(comparison)) {
        const struct measure *before = pairing->measures[BEFORE];
        const struct measure *after = pairing->measures[AFTER];
        const char *way = trend == TREND_SLOWER ? "up" : "down";

        if (pairing_trend(pairing) != trend)
            continue;
        append(out->text, " %s ", phrase_pairing(pairing, comparison->by_ios).text);
        if (pairing->tail)
            append(out->text, "has a p99 of %s, %s from %s.",
                   format_duration(histogram_percentile(&after->latency, 99)).text, way,
                   format_duration(histogram_percentile(&before->latency, 99)).text);
        else
            append(out->text, "takes %s on average, %s from %s.",
                   format_duration(measure_mean_ns(after)).text, way,
                   format_duration(measure_mean_ns(before)).text);
        say_main_change(out, comparison, pairing);
        return;
    }
}

static void say_doubt(struct sentence *out, const struct comparison *comparison)
{
    vec_for_each (pairing, comparison_judged(comparison)) {
        if (!pairing->inconclusive)
            continue;
        append(out->text,
               " The mean of %s went from %s to %s, but they are too few or too uneven to tell; "
               "record again, for longer.",
               phrase_pairing(pairing, comparison->by_ios).text,
               format_duration(measure_mean_ns(pairing->measures[BEFORE])).text,
               format_duration(measure_mean_ns(pairing->measures[AFTER])).text);
        return;
    }
}

struct sentence comparison_sentence(const struct comparison *comparison)
{
    static const char *const openings[] = {
        [TREND_SAME] = "There is no difference beyond the spread within each trace.",
        [TREND_SLOWER] = "Slower:",
        [TREND_FASTER] = "Faster:",
        [TREND_MIXED] = "Mixed:",
    };
    struct sentence out = {""};

    append(out.text, "%s", openings[comparison->verdict]);
    say_trend(&out, comparison, TREND_SLOWER);
    say_trend(&out, comparison, TREND_FASTER);
    say_doubt(&out, comparison);
    if (comparison->by_ios)
        append(out.text, " This goes by the devices' I/O, as the traces have no calls in common.");
    return out;
}
