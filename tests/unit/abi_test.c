/* SPDX-License-Identifier: MIT */
/* Our copies of the kernel's layouts and constants, judged by its header as of Linux 6.1. */
#include <linux/perf_event.h>
#include <perfring/ring.h>
#include <perfring/sample.h>
#include <string.h>

#include "support/test.h"

#define SAME(ours, theirs) \
	ck_assert_msg((uint64_t)PERFRING_##ours == (uint64_t)PERF_##theirs, #ours)
#define ALIKE(name) SAME(name, name)
#define COUNT(name) SAME(name, COUNT_##name)
#define BRANCH(name) SAME(BRANCH_##name, SAMPLE_BRANCH_##name)
#define MISC(name) SAME(MISC_##name, RECORD_MISC_##name)

/* Sets all of a field's bits in both, so that place and width count, in bit fields too. */
#define SAME_FIELD(our_field, their_field)                                                     \
	(memset(&ours, 0, sizeof(ours)), memset(&theirs, 0, sizeof(theirs)), ours.our_field--, \
	 theirs.their_field--,                                                                 \
	 expect_same_bytes(#our_field, &ours, &theirs,                                         \
			   sizeof(ours) < sizeof(theirs) ? sizeof(ours) : sizeof(theirs)))
#define FIELD(field) SAME_FIELD(field, field)

static void expect_same_bytes(const char *field, const void *ours, const void *theirs, size_t size)
{
	ck_assert_msg(memcmp(ours, theirs, size) == 0, "%s differs", field);
}

START_TEST(the_attr_is_the_kernels)
{
	struct perfring_attr ours;
	struct perf_event_attr theirs;

	FIELD(type);
	FIELD(size);
	FIELD(config);
	FIELD(sample_period);
	FIELD(sample_freq);
	FIELD(sample_type);
	FIELD(read_format);
	FIELD(disabled);
	FIELD(inherit);
	FIELD(pinned);
	FIELD(exclusive);
	FIELD(exclude_user);
	FIELD(exclude_kernel);
	FIELD(exclude_hv);
	FIELD(exclude_idle);
	FIELD(mmap);
	FIELD(comm);
	FIELD(freq);
	FIELD(inherit_stat);
	FIELD(enable_on_exec);
	FIELD(task);
	FIELD(watermark);
	FIELD(precise_ip);
	FIELD(mmap_data);
	FIELD(sample_id_all);
	FIELD(exclude_host);
	FIELD(exclude_guest);
	FIELD(exclude_callchain_kernel);
	FIELD(exclude_callchain_user);
	FIELD(mmap2);
	FIELD(comm_exec);
	FIELD(use_clockid);
	FIELD(context_switch);
	FIELD(write_backward);
	FIELD(namespaces);
	FIELD(ksymbol);
	FIELD(bpf_event);
	FIELD(aux_output);
	FIELD(cgroup);
	FIELD(text_poke);
	FIELD(build_id);
	FIELD(inherit_thread);
	FIELD(remove_on_exec);
	FIELD(sigtrap);
	FIELD(wakeup_events);
	FIELD(wakeup_watermark);
	FIELD(bp_type);
	FIELD(config1);
	FIELD(config2);
	FIELD(branch_sample_type);
	FIELD(sample_regs_user);
	FIELD(sample_stack_user);
	FIELD(clockid);
	FIELD(sample_regs_intr);
	FIELD(aux_watermark);
	FIELD(sample_max_stack);
	FIELD(aux_sample_size);
	FIELD(sig_data);
	SAME(ATTR_SIZE_MIN, ATTR_SIZE_VER0);
}
END_TEST

START_TEST(the_control_page_is_the_kernels)
{
	struct perfring_ring_control ours;
	struct perf_event_mmap_page theirs;

	FIELD(version);
	FIELD(compat_version);
	FIELD(lock);
	FIELD(index);
	FIELD(offset);
	FIELD(time_enabled);
	FIELD(time_running);
	FIELD(capabilities);
	FIELD(pmc_width);
	FIELD(time_shift);
	FIELD(time_mult);
	FIELD(time_offset);
	FIELD(time_zero);
	FIELD(size);
	FIELD(time_cycles);
	FIELD(time_mask);
	FIELD(data_head);
	FIELD(data_tail);
	FIELD(data_offset);
	FIELD(data_size);
	FIELD(aux_head);
	FIELD(aux_tail);
	FIELD(aux_offset);
	FIELD(aux_size);
}
END_TEST

START_TEST(a_branch_entry_is_the_kernels)
{
	struct perfring_branch ours;
	struct perf_branch_entry theirs;

	FIELD(from);
	FIELD(to);
	FIELD(predicted);
	FIELD(cycles);
	FIELD(type);
	FIELD(new_type);
	SAME_FIELD(mispredicted, mispred);
	SAME_FIELD(in_transaction, in_tx);
	SAME_FIELD(aborted, abort);
	SAME_FIELD(speculation, spec);
	SAME_FIELD(privilege, priv);
}
END_TEST

START_TEST(event_numbers_are_the_kernels)
{
	ALIKE(TYPE_HARDWARE);
	ALIKE(TYPE_SOFTWARE);
	ALIKE(TYPE_TRACEPOINT);
	ALIKE(TYPE_HW_CACHE);
	ALIKE(TYPE_RAW);
	ALIKE(TYPE_BREAKPOINT);
	COUNT(HW_CPU_CYCLES);
	COUNT(HW_INSTRUCTIONS);
	COUNT(HW_CACHE_REFERENCES);
	COUNT(HW_CACHE_MISSES);
	COUNT(HW_BRANCH_INSTRUCTIONS);
	COUNT(HW_BRANCH_MISSES);
	COUNT(HW_BUS_CYCLES);
	COUNT(HW_STALLED_CYCLES_FRONTEND);
	COUNT(HW_STALLED_CYCLES_BACKEND);
	COUNT(HW_REF_CPU_CYCLES);
	COUNT(SW_CPU_CLOCK);
	COUNT(SW_TASK_CLOCK);
	COUNT(SW_PAGE_FAULTS);
	COUNT(SW_CONTEXT_SWITCHES);
	COUNT(SW_CPU_MIGRATIONS);
	COUNT(SW_PAGE_FAULTS_MIN);
	COUNT(SW_PAGE_FAULTS_MAJ);
	COUNT(SW_ALIGNMENT_FAULTS);
	COUNT(SW_EMULATION_FAULTS);
	COUNT(SW_DUMMY);
	COUNT(SW_BPF_OUTPUT);
	COUNT(SW_CGROUP_SWITCHES);
}
END_TEST

START_TEST(sample_bits_are_the_kernels)
{
	ALIKE(SAMPLE_IP);
	ALIKE(SAMPLE_TID);
	ALIKE(SAMPLE_TIME);
	ALIKE(SAMPLE_ADDR);
	ALIKE(SAMPLE_READ);
	ALIKE(SAMPLE_CALLCHAIN);
	ALIKE(SAMPLE_ID);
	ALIKE(SAMPLE_CPU);
	ALIKE(SAMPLE_PERIOD);
	ALIKE(SAMPLE_STREAM_ID);
	ALIKE(SAMPLE_RAW);
	ALIKE(SAMPLE_BRANCH_STACK);
	ALIKE(SAMPLE_REGS_USER);
	ALIKE(SAMPLE_STACK_USER);
	ALIKE(SAMPLE_WEIGHT);
	ALIKE(SAMPLE_DATA_SRC);
	ALIKE(SAMPLE_IDENTIFIER);
	ALIKE(SAMPLE_TRANSACTION);
	ALIKE(SAMPLE_REGS_INTR);
	ALIKE(SAMPLE_PHYS_ADDR);
	ALIKE(SAMPLE_AUX);
	ALIKE(SAMPLE_CGROUP);
	ALIKE(SAMPLE_DATA_PAGE_SIZE);
	ALIKE(SAMPLE_CODE_PAGE_SIZE);
	ALIKE(SAMPLE_WEIGHT_STRUCT);
	ALIKE(FORMAT_TOTAL_TIME_ENABLED);
	ALIKE(FORMAT_TOTAL_TIME_RUNNING);
	ALIKE(FORMAT_ID);
	ALIKE(FORMAT_GROUP);
	ALIKE(FORMAT_LOST);
	ALIKE(CONTEXT_KERNEL);
	ALIKE(CONTEXT_USER);
	ALIKE(CONTEXT_GUEST);
	ALIKE(CONTEXT_GUEST_KERNEL);
	ALIKE(CONTEXT_GUEST_USER);
	SAME(CONTEXT_HYPERVISOR, CONTEXT_HV);
	SAME(CONTEXT_FIRST, CONTEXT_MAX);
	SAME(ABI_NONE, SAMPLE_REGS_ABI_NONE);
	SAME(ABI_32, SAMPLE_REGS_ABI_32);
	SAME(ABI_64, SAMPLE_REGS_ABI_64);
	BRANCH(USER);
	BRANCH(KERNEL);
	BRANCH(HV);
	BRANCH(ANY);
	BRANCH(ANY_CALL);
	BRANCH(ANY_RETURN);
	BRANCH(IND_CALL);
	BRANCH(ABORT_TX);
	BRANCH(IN_TX);
	BRANCH(NO_TX);
	BRANCH(COND);
	BRANCH(CALL_STACK);
	BRANCH(IND_JUMP);
	BRANCH(CALL);
	BRANCH(NO_FLAGS);
	BRANCH(NO_CYCLES);
	BRANCH(TYPE_SAVE);
	BRANCH(HW_INDEX);
	BRANCH(PRIV_SAVE);
}
END_TEST

START_TEST(record_numbers_are_the_kernels)
{
	ALIKE(RECORD_MMAP);
	ALIKE(RECORD_LOST);
	ALIKE(RECORD_COMM);
	ALIKE(RECORD_EXIT);
	ALIKE(RECORD_THROTTLE);
	ALIKE(RECORD_UNTHROTTLE);
	ALIKE(RECORD_FORK);
	ALIKE(RECORD_READ);
	ALIKE(RECORD_SAMPLE);
	ALIKE(RECORD_MMAP2);
	ALIKE(RECORD_AUX);
	ALIKE(RECORD_ITRACE_START);
	ALIKE(RECORD_LOST_SAMPLES);
	ALIKE(RECORD_SWITCH);
	ALIKE(RECORD_SWITCH_CPU_WIDE);
	ALIKE(RECORD_NAMESPACES);
	ALIKE(RECORD_KSYMBOL);
	ALIKE(RECORD_BPF_EVENT);
	ALIKE(RECORD_CGROUP);
	ALIKE(RECORD_TEXT_POKE);
	ALIKE(RECORD_AUX_OUTPUT_HW_ID);
	MISC(MMAP_DATA);
	MISC(COMM_EXEC);
	MISC(FORK_EXEC);
	MISC(SWITCH_OUT);
	MISC(EXACT_IP);
	MISC(SWITCH_OUT_PREEMPT);
	MISC(MMAP_BUILD_ID);
	SAME(MISC_MODE_MASK, RECORD_MISC_CPUMODE_MASK);
	SAME(MISC_MAPS_TIMED_OUT, RECORD_MISC_PROC_MAP_PARSE_TIMEOUT);
	SAME(KSYMBOL_UNREGISTER, RECORD_KSYMBOL_FLAGS_UNREGISTER);
	SAME(MODE_KERNEL, RECORD_MISC_KERNEL);
	SAME(MODE_USER, RECORD_MISC_USER);
	SAME(MODE_HYPERVISOR, RECORD_MISC_HYPERVISOR);
	SAME(MODE_GUEST_KERNEL, RECORD_MISC_GUEST_KERNEL);
	SAME(MODE_GUEST_USER, RECORD_MISC_GUEST_USER);
	SAME(AUX_TRUNCATED, AUX_FLAG_TRUNCATED);
	SAME(AUX_OVERWRITE, AUX_FLAG_OVERWRITE);
	SAME(AUX_PARTIAL, AUX_FLAG_PARTIAL);
	SAME(AUX_COLLISION, AUX_FLAG_COLLISION);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("abi", the_attr_is_the_kernels, the_control_page_is_the_kernels,
			a_branch_entry_is_the_kernels, event_numbers_are_the_kernels,
			sample_bits_are_the_kernels, record_numbers_are_the_kernels);
}
