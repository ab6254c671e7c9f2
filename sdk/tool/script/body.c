/* SPDX-License-Identifier: MIT */
/* What each record other than a sample holds: fixed fields from a table, then the rest. */
#include <perfring/cpu_map.h>
#include <sys/mman.h>

#include "common/text.h"
#include "script/script.h"

enum kind {
	NUMBER,
	ID, /* of a task or CPU, where -1 means any */
	ADDRESS,
	STRING, /* up to the record's end */
	FLAG,	/* `offset` is a bit of header.misc */
};

struct member {
	const char *key;
	enum kind kind;
	uint16_t offset, size;
};

#define AS(key, kind, type, field)                                          \
	{                                                                   \
		key, kind, offsetof(struct perfring_record_##type, field),  \
			sizeof(((struct perfring_record_##type *)0)->field) \
	}
#define OF(kind, type, field) AS(#field, kind, type, field)
#define TAIL(type, field)                                                         \
	{                                                                         \
#field, STRING, offsetof(struct perfring_record_##type, field), 0 \
	}
#define MISC(key, bit)                            \
	{                                         \
		key, FLAG, PERFRING_MISC_##bit, 0 \
	}
#define TASK(type) OF(ID, type, pid), OF(ID, type, tid)
#define MAP(type)                                                                            \
	TASK(type), OF(ADDRESS, type, addr), OF(NUMBER, type, len), OF(NUMBER, type, pgoff), \
		TAIL(type, filename), MISC("data", MMAP_DATA)
#define FAMILY TASK(task), OF(ID, task, ppid), OF(ID, task, ptid), OF(NUMBER, task, time)
#define THROTTLING \
	OF(NUMBER, throttle, time), OF(NUMBER, throttle, id), OF(NUMBER, throttle, stream_id)
#define SWITCHING MISC("out", SWITCH_OUT), MISC("preempt", SWITCH_OUT_PREEMPT)
#define RECORD(type, ...)                                  \
	[PERFRING_RECORD_##type] = (const struct member[]) \
	{                                                  \
		__VA_ARGS__,                               \
		{                                          \
			0                                  \
		}                                          \
	}

static const struct member *const members[PERFRING_RECORD_TYPES] = {
	RECORD(MMAP, MAP(mmap)),
	RECORD(MMAP2, MAP(mmap2)),
	RECORD(LOST, OF(NUMBER, lost, id), OF(NUMBER, lost, lost)),
	RECORD(LOST_SAMPLES, OF(NUMBER, lost_samples, lost), MISC("filtered", LOST_SAMPLES_BPF)),
	RECORD(COMM, TASK(comm), TAIL(comm, comm), MISC("exec", COMM_EXEC)),
	RECORD(FORK, FAMILY),
	RECORD(EXIT, FAMILY),
	RECORD(THROTTLE, THROTTLING),
	RECORD(UNTHROTTLE, THROTTLING),
	RECORD(READ, TASK(read)),
	RECORD(AUX, OF(NUMBER, aux, offset), OF(NUMBER, aux, size), OF(NUMBER, aux, flags)),
	RECORD(ITRACE_START, TASK(itrace_start)),
	RECORD(SWITCH, SWITCHING),
	RECORD(SWITCH_CPU_WIDE, SWITCHING, OF(ID, switch_cpu_wide, other_pid),
	       OF(ID, switch_cpu_wide, other_tid)),
	RECORD(NAMESPACES, TASK(namespaces)),
	RECORD(KSYMBOL, OF(ADDRESS, ksymbol, addr), OF(NUMBER, ksymbol, len),
	       AS("kind", NUMBER, ksymbol, type), OF(NUMBER, ksymbol, flags), TAIL(ksymbol, name)),
	RECORD(BPF_EVENT, AS("kind", NUMBER, bpf_event, type), OF(NUMBER, bpf_event, flags),
	       OF(NUMBER, bpf_event, id)),
	RECORD(CGROUP, OF(NUMBER, cgroup, id), TAIL(cgroup, path)),
	RECORD(TEXT_POKE, OF(ADDRESS, text_poke, addr)),
	RECORD(AUX_OUTPUT_HW_ID, OF(NUMBER, aux_output_hw_id, hw_id)),
	RECORD(CALLCHAIN_DEFERRED, OF(NUMBER, callchain_deferred, cookie)),

	RECORD(ATTR, AS("pmu", NUMBER, attr, attr.type), AS("config", NUMBER, attr, attr.config),
	       AS("sample_type", NUMBER, attr, attr.sample_type)),
	RECORD(EVENT_TYPE, OF(NUMBER, event_type, config), TAIL(event_type, name)),
	RECORD(TRACING_DATA, OF(NUMBER, tracing_data, size)),
	RECORD(BUILD_ID, OF(ID, build_id, pid), TAIL(build_id, filename)),
	RECORD(AUXTRACE_INFO, AS("kind", NUMBER, auxtrace_info, type)),
	RECORD(AUXTRACE, OF(NUMBER, auxtrace, size), OF(NUMBER, auxtrace, offset),
	       OF(NUMBER, auxtrace, reference), OF(NUMBER, auxtrace, index), OF(ID, auxtrace, tid),
	       OF(ID, auxtrace, cpu)),
	RECORD(AUXTRACE_ERROR, AS("kind", NUMBER, auxtrace_error, type),
	       OF(NUMBER, auxtrace_error, code), OF(ID, auxtrace_error, cpu), TASK(auxtrace_error),
	       OF(ADDRESS, auxtrace_error, ip)),
	RECORD(STAT, OF(NUMBER, stat, id), OF(ID, stat, cpu), OF(ID, stat, thread),
	       OF(NUMBER, stat, value), OF(NUMBER, stat, time_enabled),
	       OF(NUMBER, stat, time_running)),
	RECORD(STAT_ROUND, AS("kind", NUMBER, stat_round, type),
	       AS("elapsed", NUMBER, stat_round, time)),
	RECORD(EVENT_UPDATE, OF(NUMBER, event_update, id)),
	RECORD(TIME_CONV, OF(NUMBER, time_conv, shift), OF(NUMBER, time_conv, mult),
	       OF(NUMBER, time_conv, zero), OF(NUMBER, time_conv, cycles),
	       OF(NUMBER, time_conv, mask)),
	RECORD(FEATURE, OF(NUMBER, feature, feature)),
	RECORD(BPF_METADATA, TAIL(bpf_metadata, program)),
	RECORD(SCHEDSTAT_CPU, OF(NUMBER, schedstat_cpu, time), OF(ID, schedstat_cpu, cpu),
	       OF(NUMBER, schedstat_cpu, version)),
	RECORD(SCHEDSTAT_DOMAIN, OF(NUMBER, schedstat_domain, time), OF(ID, schedstat_domain, cpu),
	       OF(NUMBER, schedstat_domain, version), OF(NUMBER, schedstat_domain, domain)),
};

static const struct member *members_of(const struct perfring_record *record)
{
	static const struct member none[1];

	return record->type < PERFRING_RECORD_TYPES && members[record->type] ? members[record->type]
									     : none;
}

bool script_body_has(const struct perfring_record *record, const char *key)
{
	for (const struct member *member = members_of(record); member->key; member++)
		if (!strcmp(member->key, key))
			return true;
	return false;
}

static uint64_t load(const char *bytes, size_t size)
{
	uint64_t value = 0;

	memcpy((char *)&value + (PERFRING_BIG_ENDIAN ? sizeof(value) - size : 0), bytes, size);
	return value;
}

static void print_member(const struct perfring_record *record, const struct member *member)
{
	const uint32_t size = perfring_record_body_size(record);
	const char *bytes;

	if (member->kind == FLAG) {
		json_bool(member->key, record->misc & member->offset);
		return;
	}
	/* An older form ends sooner. */
	if ((uint32_t)member->offset + member->size > size)
		return;
	bytes = (const char *)record->data + member->offset;
	if (member->kind == STRING)
		json_bounded_string(member->key, bytes, size - member->offset);
	else if (member->kind == ADDRESS)
		json_address(member->key, load(bytes, member->size));
	else if (member->kind == ID)
		json_signed(member->key, (int32_t)load(bytes, member->size));
	else
		json_unsigned(member->key, load(bytes, member->size));
}

/* These bits are the same on every CPU. */
struct protection script_protection(const struct perfring_record_mmap2 *map)
{
	return (struct protection){
		{ map->prot & PROT_READ ? 'r' : '-', map->prot & PROT_WRITE ? 'w' : '-',
		  map->prot & PROT_EXEC ? 'x' : '-', map->flags & MAP_SHARED ? 's' : 'p' }
	};
}

static void print_file(const struct perfring_record *record)
{
	const struct perfring_record_mmap2 *map = record->mmap2;

	json_string("prot", script_protection(map).text);
	if (record->misc & PERFRING_MISC_MMAP_BUILD_ID) {
		json_hex_bytes("build_id", map->build_id.bytes, map->build_id.size);
		return;
	}
	json_unsigned("major", map->inode.major);
	json_unsigned("minor", map->inode.minor);
	json_unsigned("inode", map->inode.number);
	json_unsigned("generation", map->inode.generation);
}

static void print_cpus(const void *map)
{
	uint32_t place = 0;

	json_open("cpus", '[');
	for (int cpu; (cpu = perfring_cpu_map_next(map, &place)) >= 0;)
		json_signed(NULL, cpu);
	json_close(']');
}

static void print_update(const struct perfring_record_event_update *update)
{
	double scale;

	switch (update->kind) {
	case PERFRING_UPDATE_UNIT:
		json_string("unit", update->data);
		break;
	case PERFRING_UPDATE_NAME:
		json_string("name", update->data);
		break;
	case PERFRING_UPDATE_SCALE:
		memcpy(&scale, update->data, sizeof(scale));
		json_double("scale", scale);
		break;
	case PERFRING_UPDATE_CPUS:
		print_cpus(update->data);
		break;
	default:
		json_unsigned("kind", update->kind);
	}
}

static void print_namespaces(const struct perfring_record_namespaces *record)
{
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };

	json_open("namespaces", '[');
	for (size_t i = 0; i < record->count; i++) {
		json_open(NULL, '{');
		json_string("name", i < PERFRING_ARRAY_SIZE(names) ? names[i] : NULL);
		json_unsigned("device", record->namespaces[i].device);
		json_unsigned("inode", record->namespaces[i].inode);
		json_close('}');
	}
	json_close(']');
}

static void print_ids(const struct perfring_record_id_index *record)
{
	json_open("ids", '[');
	for (size_t i = 0; i < record->count; i++) {
		json_open(NULL, '{');
		json_unsigned("id", record->entries[i].id);
		json_unsigned("index", record->entries[i].index);
		json_signed("cpu", (int32_t)record->entries[i].cpu);
		json_signed("tid", (int32_t)record->entries[i].tid);
		json_close('}');
	}
	json_close(']');
}

static void print_threads(const struct perfring_record_thread_map *record)
{
	json_open("threads", '[');
	for (size_t i = 0; i < record->count; i++) {
		json_open(NULL, '{');
		json_signed("tid", (int32_t)record->entries[i].tid);
		json_bounded_string("comm", record->entries[i].comm,
				    sizeof(record->entries[i].comm));
		json_close('}');
	}
	json_close(']');
}

static void print_settings(const struct perfring_record_stat_config *record)
{
	json_open("settings", '[');
	for (size_t i = 0; i < record->count; i++) {
		json_open(NULL, '{');
		json_unsigned("tag", record->settings[i].tag);
		json_unsigned("value", record->settings[i].value);
		json_close('}');
	}
	json_close(']');
}

static void print_metadata(const struct perfring_record_bpf_metadata *record)
{
	json_open("metadata", '{');
	for (size_t i = 0; i < record->count; i++) {
		json_name_key(record->entries[i].key);
		json_string(NULL, record->entries[i].value);
	}
	json_close('}');
}

static void print_deferred(const struct perfring_record_callchain_deferred *record)
{
	json_open("callchain", '[');
	for (size_t i = 0; i < record->count; i++)
		json_address(NULL, record->addresses[i]);
	json_close(']');
}

static void print_counts(const char *key, const void *words, size_t count, size_t size)
{
	json_open(key, '[');
	for (size_t i = 0; i < count; i++)
		json_unsigned(NULL, load((const char *)words + i * size, size));
	json_close(']');
}

static void print_rest(const struct perfring_record *record, const struct perfring_sample *trailer)
{
	switch (record->type) {
	case PERFRING_RECORD_MMAP2:
		print_file(record);
		break;
	case PERFRING_RECORD_READ:
		script_print_read(&trailer->read);
		break;
	case PERFRING_RECORD_NAMESPACES:
		print_namespaces(record->namespaces);
		break;
	case PERFRING_RECORD_BPF_EVENT:
		json_hex_bytes("tag", record->bpf_event->tag, sizeof(record->bpf_event->tag));
		break;
	case PERFRING_RECORD_TEXT_POKE:
		json_hex_bytes("old", record->text_poke->bytes, record->text_poke->old_len);
		json_hex_bytes("new", record->text_poke->bytes + record->text_poke->old_len,
			       record->text_poke->new_len);
		break;
	case PERFRING_RECORD_CALLCHAIN_DEFERRED:
		print_deferred(record->callchain_deferred);
		break;
	case PERFRING_RECORD_BUILD_ID:
		json_hex_bytes("build_id", record->build_id->bytes,
			       record->misc & PERFRING_MISC_BUILD_ID_SIZE ? record->build_id->size
									  : PERFRING_BUILD_ID_MAX);
		break;
	case PERFRING_RECORD_ID_INDEX:
		print_ids(record->id_index);
		break;
	case PERFRING_RECORD_AUXTRACE_ERROR:
		json_string(
			"message",
			record->auxtrace_error->format
				? record->auxtrace_error->message
				: (const char *)record->data +
					  offsetof(struct perfring_record_auxtrace_error, time));
		break;
	case PERFRING_RECORD_THREAD_MAP:
		print_threads(record->thread_map);
		break;
	case PERFRING_RECORD_CPU_MAP:
		print_cpus(record->cpu_map->map);
		break;
	case PERFRING_RECORD_STAT_CONFIG:
		print_settings(record->stat_config);
		break;
	case PERFRING_RECORD_EVENT_UPDATE:
		print_update(record->event_update);
		break;
	case PERFRING_RECORD_FEATURE:
		json_string("name",
			    record->feature->feature < PERFRING_FEATURE_COUNT
				    ? perfring_feature_name((uint32_t)record->feature->feature)
				    : NULL);
		break;
	case PERFRING_RECORD_BPF_METADATA:
		print_metadata(record->bpf_metadata);
		break;
	case PERFRING_RECORD_SCHEDSTAT_CPU:
		print_counts("counts", record->schedstat_cpu->counts,
			     PERFRING_ARRAY_SIZE(record->schedstat_cpu->counts), sizeof(uint32_t));
		print_counts("totals", record->schedstat_cpu->totals,
			     PERFRING_ARRAY_SIZE(record->schedstat_cpu->totals), sizeof(uint64_t));
		break;
	case PERFRING_RECORD_SCHEDSTAT_DOMAIN:
		print_counts("counts", record->schedstat_domain->counts,
			     record->schedstat_domain->version < 17 ? 36 : 45, sizeof(uint32_t));
		break;
	default:
		if (!perfring_record_name(record->type))
			json_unsigned("size", record->size);
	}
}

/* Records are ordered by the trailer's time, which differs a little. A time of 0 is none. */
static bool is_needless_time(const struct perfring_record *record, const struct member *member,
			     const struct perfring_sample *trailer)
{
	return !strcmp(member->key, "time") &&
	       (trailer->time || !load((const char *)record->data + member->offset, member->size));
}

void script_print_body(const struct perfring_record *record, const struct perfring_sample *trailer)
{
	for (const struct member *member = members_of(record); member->key; member++)
		if (!is_needless_time(record, member, trailer))
			print_member(record, member);
	print_rest(record, trailer);
}
