/* SPDX-License-Identifier: MIT */
/* Makes the volume "data" on a guest's /dev/ubi0, which busybox cannot. Usage: ubi_volume KIB */
#include <err.h>
#include <fcntl.h>
#include <mtd/ubi-user.h>
#include <stdlib.h>
#include <sys/ioctl.h>

int main(int argc, char **argv)
{
	struct ubi_mkvol_req volume = {
		.alignment = 1,
		.vol_type = UBI_DYNAMIC_VOLUME,
		.name_len = 4,
		.name = "data",
	};

	if (argc != 2)
		errx(2, "usage: ubi_volume KIB");
	volume.bytes = strtoll(argv[1], NULL, 10) * 1024;
	if (ioctl(open("/dev/ubi0", O_RDONLY | O_CLOEXEC), UBI_IOCMKVOL, &volume))
		err(1, "/dev/ubi0");
	return 0;
}
