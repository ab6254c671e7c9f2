/* SPDX-License-Identifier: MIT */
/* io_uring is tried through the sink, whose thread keeps its interruptions from the program. */
#include <perfring/fd_sink.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/compat.h"
#include "base/procfs.h"
#include "linux/doctor/doctor.h"
#include "linux/events/denial.h"

static const char allow_calls[] = "allow io_uring_setup and io_uring_enter in the seccomp profile, "
				  "or record with --writer write";

/* The kernel itself finds fault with a null pointer, and with a descriptor that is none. */
static bool is_filtered(int error)
{
	return perfring_has_seccomp_filter() &&
	       ((syscall(SYS_io_uring_setup, 0, NULL) < 0 && errno == -error) ||
		(syscall(SYS_io_uring_enter, -1, 0, 0, 0, NULL, 0) < 0 && errno == -error));
}

static void explain(struct perfring_check *check, int error)
{
	const long disabled = perfring_sysctl("io_uring_disabled", -1); /* Linux 6.6 */

	if (error == -EPERM && disabled > 0)
		perfring_check_fail(check, "sudo sysctl kernel.io_uring_disabled=0",
				    "kernel.io_uring_disabled is %ld, so plain writes are used",
				    disabled);
	else if (error == -ENOSYS && disabled < 0)
		perfring_check_fail(check,
				    perfring_has_seccomp_filter()
					    ? "use Linux 5.6 or later with CONFIG_IO_URING, and a "
					      "seccomp profile that allows its calls"
					    : "use Linux 5.6 or later with CONFIG_IO_URING",
				    "there is no io_uring, so plain writes are used");
	else if (is_filtered(error))
		perfring_check_fail(check, allow_calls,
				    "a seccomp filter blocks io_uring, so plain writes are used");
	else if (error == -EACCES || error == -EPERM)
		perfring_check_fail(check, "allow io_uring in the security module's policy",
				    "a security module refuses io_uring, so plain writes are used");
	else if (error == -ENOMEM)
		perfring_check_fail(check, "raise ulimit -l",
				    "io_uring gets no locked memory, so plain writes are used");
	else
		perfring_check_skip(check, "the sink does not open", error);
}

bool perfring_doctor_io_uring_is_fatal(void)
{
	return perfring_call_is_fatal(SYS_io_uring_setup) ||
	       perfring_call_is_fatal(SYS_io_uring_enter);
}

void perfring_check_io_uring(struct perfring_check *check)
{
	struct perfring_uring_sink uring;
	int error;

	if (perfring_doctor_io_uring_is_fatal()) {
		perfring_check_fail(check, allow_calls,
				    "a seccomp filter kills a program that uses io_uring");
		return;
	}
	error = perfring_uring_sink_open(&uring, -1, false);
	if (error) {
		explain(check, error);
		return;
	}
	perfring_uring_sink_close(&uring);
	perfring_check_pass(check, "a ring opens, and takes requests");
}
