#include "event/protocols/nvme.h"

CODES(nvme_io_opcodes, {0x00, "flush"}, {0x01, "write"}, {0x02, "read"}, {0x04, "write_uncor"},
      {0x05, "compare"}, {0x08, "write_zeroes"}, {0x09, "dsm"}, {0x0c, "verify"},
      {0x0d, "resv_register"}, {0x0e, "resv_report"}, {0x11, "resv_acquire"},
      {0x15, "resv_release"}, {0x19, "copy"}, {0x79, "zone_mgmt_send"}, {0x7a, "zone_mgmt_recv"},
      {0x7d, "zone_append"}, {0x7f, "fabrics"});

CODES(nvme_admin_opcodes, {0x00, "delete_sq"}, {0x01, "create_sq"}, {0x02, "get_log_page"},
      {0x04, "delete_cq"}, {0x05, "create_cq"}, {0x06, "identify"}, {0x08, "abort_cmd"},
      {0x09, "set_features"}, {0x0a, "get_features"}, {0x0c, "async_event"}, {0x0d, "ns_mgmt"},
      {0x10, "activate_fw"}, {0x11, "download_fw"}, {0x14, "dev_self_test"}, {0x15, "ns_attach"},
      {0x18, "keep_alive"}, {0x19, "directive_send"}, {0x1a, "directive_recv"},
      {0x1c, "virtual_mgmt"}, {0x1d, "nvme_mi_send"}, {0x1e, "nvme_mi_recv"}, {0x7c, "dbbuf"},
      {0x7f, "fabrics"}, {0x80, "format_nvm"}, {0x81, "security_send"}, {0x82, "security_recv"},
      {0x84, "sanitize_nvm"}, {0x86, "get_lba_status"});

CODES(nvme_statuses, {0x000, "good"}, {0x001, "invalid_opcode"}, {0x002, "invalid_field"},
      {0x003, "command_id_conflict"}, {0x004, "data_transfer_error"},
      {0x005, "aborted_by_power_loss"}, {0x006, "internal_error"}, {0x007, "abort_requested"},
      {0x008, "aborted_by_queue_deletion"}, {0x009, "fused_command_failed"},
      {0x00a, "fused_command_missing"}, {0x00b, "invalid_namespace"},
      {0x00c, "command_sequence_error"}, {0x00f, "invalid_sgl_length"},
      {0x013, "invalid_prp_offset"}, {0x014, "atomic_write_unit_exceeded"},
      {0x015, "operation_denied"}, {0x019, "keep_alive_expired"}, {0x01b, "aborted_by_preemption"},
      {0x01c, "sanitize_failed"}, {0x01d, "sanitize_in_progress"}, {0x020, "write_protected"},
      {0x021, "command_interrupted"}, {0x022, "transient_transport_error"},
      {0x024, "media_not_ready"}, {0x080, "lba_out_of_range"}, {0x081, "capacity_exceeded"},
      {0x082, "namespace_not_ready"}, {0x083, "reservation_conflict"},
      {0x084, "format_in_progress"}, {0x100, "invalid_completion_queue"},
      {0x101, "invalid_queue_id"}, {0x102, "invalid_queue_size"}, {0x103, "abort_limit_exceeded"},
      {0x105, "event_limit_exceeded"}, {0x106, "invalid_firmware_slot"},
      {0x107, "invalid_firmware_image"}, {0x109, "invalid_log_page"}, {0x10a, "invalid_format"},
      {0x10b, "firmware_needs_reset"}, {0x10d, "feature_not_saveable"},
      {0x10e, "feature_not_changeable"}, {0x115, "insufficient_capacity"},
      {0x11d, "self_test_in_progress"}, {0x1b8, "zone_boundary_error"}, {0x1b9, "zone_full"},
      {0x1ba, "zone_read_only"}, {0x1bb, "zone_offline"}, {0x1bc, "invalid_zone_write"},
      {0x1bd, "too_many_active_zones"}, {0x1be, "too_many_open_zones"},
      {0x1bf, "invalid_zone_transition"}, {0x280, "write_fault"}, {0x281, "unrecovered_read_error"},
      {0x282, "guard_check_failed"}, {0x283, "application_tag_check_failed"},
      {0x284, "reference_tag_check_failed"}, {0x285, "compare_failed"}, {0x286, "access_denied"},
      {0x287, "unwritten_block"}, {0x300, "internal_path_error"}, {0x301, "path_lost"},
      {0x302, "path_inaccessible"}, {0x303, "path_in_transition"}, {0x360, "controller_path_error"},
      {0x370, "host_path_error"}, {0x371, "aborted_by_host"});

struct block_range nvme_range(const struct nvme_event *setup)
{
    if (!setup->queue || !(setup->flags & COMMAND_HAS_DWORDS))
        return (struct block_range){0};
    switch (setup->opcode) {
    case 0x01:
    case 0x02:
    case 0x04:
    case 0x05:
    case 0x08:
    case 0x0c:
    case 0x7d:
        /* The length counts from zero. */
        return (struct block_range){(uint64_t)setup->cdw11 << 32 | setup->cdw10,
                                    (setup->cdw12 & UINT16_MAX) + 1, true};
    default:
        return (struct block_range){0};
    }
}
