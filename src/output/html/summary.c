/* The part of the page that covers the whole trace: sections of `report --json`, and the stack. */
#include "output/html/parts.h"
#include "output/report/page.h"
#include "select/soundness.h"
#include "wording/phrases.h"

enum {
    MAX_MOUNTS = 16, /* on one disk */
    MAX_OPCODES = 512,
};

/* The page tells the time of day as the text views on this machine do. */
static void write_time_zone(struct json *json, const struct trace_info *info)
{
    time_t seconds = (time_t)(info->started_ns / NS_PER_S);
    struct tm local = {0};

    localtime_r(&seconds, &local);
    json_string(json, "zone", local.tm_zone);
    json_signed(json, "utc_offset_s", local.tm_gmtoff);
}

static void write_warning(struct json *json, const char *text, const char *remedy)
{
    json_begin_object(json, NULL);
    json_string(json, "text", text);
    json_string(json, "remedy", remedy);
    json_end_object(json);
}

static void write_warnings(struct json *json, const struct model *model)
{
    json_begin_array(json, "warnings");
    vec_for_each (loss, &model_audit(model)->losses)
        write_warning(json,
                      phrase_loss(loss->reason, loss->count, loss->what ? loss->what : "").text,
                      loss_remedy_in(model, loss->reason));
    if (trace_ends_abruptly(model))
        write_warning(json, "the trace is cut short", loss_remedy(LOSS_DAMAGE));
    json_end_array(json);
}

static void write_mounts(struct json *json, const struct catalog *catalog,
                         const struct device *disk, size_t limit)
{
    json_begin_array(json, "mounts");
    vec_for_each (filesystem, &catalog->filesystems) {
        vec_for_each (member, &(*filesystem)->devices) {
            if ((*member)->disk != disk || !(*filesystem)->mount_point || !limit)
                continue;
            limit--;
            json_begin_object(json, NULL);
            json_string(json, "path", (*filesystem)->mount_point);
            json_string(json, "type", (*filesystem)->type);
            json_string(json, "device", (*member)->name);
            json_end_object(json);
        }
    }
    json_end_array(json);
}

/* A loop device lies on the disks of the filesystem that holds its file. */
static void write_disks_beneath(struct json *json, const struct catalog *catalog,
                                const struct device *disk)
{
    json_begin_array(json, "beneath");
    vec_for_each (lower, &disk->lowers)
        json_string(json, NULL, (*lower)->disk->name);
    vec_for_each (filesystem, &catalog->filesystems)
        if (disk->backing_inode && (*filesystem)->number == disk->backing_filesystem)
            vec_for_each (member, &(*filesystem)->devices)
                json_string(json, NULL, (*member)->disk->name);
    json_end_array(json);
}

static void write_device(const struct part_job *job, const struct page *page,
                         const struct device_stats *stats)
{
    const struct catalog *catalog = model_catalog(page->report->scope.model);
    const struct device *disk = stats->device;
    struct json *json = job->json;

    json_begin_object(json, NULL);
    json_flags(json, "flags", &device_flag_names, disk->flags);
    json_observed(json, "bytes", disk->sectors, disk->sectors * SECTOR_BYTES);
    write_mounts(json, catalog, disk, MAX_MOUNTS >> job->cuts);
    write_disks_beneath(json, catalog, disk);
    device_fields_json(page, stats);
    json_end_object(json);
}

void part_summary(const struct part_job *job)
{
    const struct report *report = job->html->report;
    struct json *json = job->json;
    const struct page page = {report, json->out, json};

    json_string(json, "version", IOTRAIL_VERSION);
    json_string(json, "trace_word", job->html->trace_word);
    write_time_zone(json, model_info(report->scope.model));
    write_warnings(json, report->scope.model);
    section_trace_json(&page);
    section_findings_json(&page);
    section_calls(&page);
    json_unsigned(json, "opcode_count", report->commands.opcodes.count);
    commands_write(&page, MAX_OPCODES >> job->cuts);
    section_amplification_json(&page);
    json_unsigned(json, "device_count", report->block.devices.records.count);
    json_begin_array(json, "devices");
    for (size_t i = 0; i < job->device_count; i++)
        write_device(job, &page, job->devices[i]);
    json_end_array(json);
}
