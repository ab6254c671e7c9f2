# SPDX-License-Identifier: MIT
# Reads a timeline, for: jq -L tests/support 'include "firefox"; ...'

def frames($shared):
	recurse($shared.stackTable.prefix[.] // empty) |
	$shared.stringArray[$shared.funcTable.name[$shared.frameTable.func[$shared.stackTable.frame[.]]]];

# A stack is its names, from the outermost in, as in a folded one.
def stack($shared): if . then [frames($shared)] | reverse | join(";") else null end;

def rows: . as $table | range(.length) as $i | $table | map_values(arrays[$i]);

def samples: .shared as $shared | .threads[] | {tid, thread: .name} + (.samples | rows) |
	.stack |= stack($shared);

def markers: . as {$shared, $meta} | .threads[] | {tid} + (.markers | rows) |
	.name |= $shared.stringArray[.] | .category |= $meta.categories[.].name |
	.stack = (.data.cause.stack | stack($shared)) | del(.data.cause);

# What Perfetto's importer needs. It silently drops a column or a row that is otherwise.
def suits_perfetto: .shared as $shared |
	(keys_unsorted[0] == "meta") and
	([$shared.stackTable.prefix | to_entries[] | (.value // -1) < .key] | all) and
	([.. | objects | select(has("length")) | .length as $length | .[] | arrays | length == $length] | all) and
	([$shared.stackTable.frame[] | . < $shared.frameTable.length] | all) and
	([$shared.frameTable.func[] | . < $shared.funcTable.length] | all) and
	([$shared.funcTable.name[], .threads[].markers.name[] | . < ($shared.stringArray | length)] | all) and
	([.threads[].samples.stack[] | . < $shared.stackTable.length] | all) and
	([.threads[] | .tid, (.pid | tonumber), .samples.time[], (.markers | .startTime[], .endTime[], .phase[], .category[]) |
		type == "number"] | all);
