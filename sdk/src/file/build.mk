# SPDX-License-Identifier: MIT
lib-$(CONFIG_WRITER) += $(addprefix sdk/src/file/,commit.c preamble.c slots.c writer.c)
lib-$(CONFIG_COMPRESSOR) += sdk/src/file/chunks.c sdk/src/file/compressor.c
lib-$(CONFIG_METADATA) += sdk/src/file/metadata.c

read-y :=
read-$(CONFIG_READER) += catalog.c fd_source.c features.c fields.c input.c outcome.c perf_merge.c \
			 perf_metadata.c perf_open.c perf_part.c perf_record.c perf_stream.c \
			 reader.c simpleperf.c simpleperf_symbols.c swap.c tracing_data.c
read-$(CONFIG_READER) += capture.c
read-$(CONFIG_PMCLOG) += pmclog_entry.c pmclog_event.c pmclog_map.c pmclog_open.c \
			 pmclog_queue.c pmclog_stream.c pmclog_task.c
read-$(and $(CONFIG_READER),$(CONFIG_ZSTD)) += inflate.c
lib-y += $(addprefix sdk/src/file/read/,$(read-y))
lib-$(CONFIG_READER) += sdk/src/file/order.c
libs-$(CONFIG_ZSTD) += -lzstd
