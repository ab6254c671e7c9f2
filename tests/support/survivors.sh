# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Judges what a run of tests/programs/sdk_numbered_faults.c has left. Source test.sh or guest.sh first.

RANDOM=${TEST_SEED:-1}

# words_for TRIAL: half compress, a third rotate, and a fifth do without io_uring.
words_for() {
	(($1 % 2)) || echo -n ' z'
	(($1 % 3)) || echo -n ' rotate'
	(($1 % 5 != 4)) || echo -n ' write'
}

# samples_of READER FOLDER SAFE lists the samples of FOLDER/data and its dated files, in order.
# Only a file that has not reached its first checkpoint may fail to open.
samples_of() {
	local file previous=earlier

	: >samples
	for file in "$2"/data.[0-9]* "$2"/data; do
		# A cut during a rename on FAT can leave one file with both names.
		if [[ ! -e $file ]] || cmp -s "$file" "$previous"; then
			continue
		fi
		previous=$file
		if "$1" script -i "$file" -F tid,addr >stdout 2>stderr; then
			sed -i '/^unwind: target platform=arm64 is not supported$/d' stderr
			[[ $1 == "$PERFRING" ]] || (($(wc -l <samples) >= $3)) || assert_empty stderr
			cat stdout >>samples
		elif (($(wc -l <samples) < $3)); then
			fail "$1 cannot read $file, and $3 samples were safe" stderr
		fi
	done
}

# judge_survivors FOLDER MARK LOG, where the file "earlier" is what FOLDER/data was before the run.
# Sets `safe` to the samples that checkpoints covered.
judge_survivors() {
	local reader file

	safe=$(awk '$1 == "safe" && $2 > most { most = $2 } END { print most + 0 }' "$3")
	echo "$safe samples were safe" && ls -lA "$1"
	for reader in $PERFS "$PERFRING"; do
		samples_of "$reader" "$1" "$safe"
		assert_between "$(wc -l <samples)" "$safe" 1e9 "the number of samples that $reader reads"
		awk -v mark="$2" '
			NR == 1 { tid = $1 }
			$1 != tid || ($2 ~ /^5[0-3]......$/ &&
				$2 != sprintf("5%03x%04x", faults++ % 1024, mark)) { print NR ": " $0 }
			END { if (faults < NR - 500) print "only", faults, "are numbered" }' samples >wrong
		[[ ! -s wrong ]] || fail "$reader reads wrong samples" wrong
	done
	for file in "$1"/data.old* "$1"/data.[0-9]* "$1/data"; do
		! cmp -s earlier "$file" || return 0
	done
	fail "the earlier file is lost"
}
