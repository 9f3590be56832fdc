/* Any bytes as a saved run of `sigwatch reproduce`, compared with a result. */
#include "reproducers/runner/baseline.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
	g_autoptr(json_t) baseline = baseline_parse("fuzz", bytes, NULL);
	g_autoptr(json_t) tally = json_pack("{si}", "survived", 3);
	struct result result = { .name = "command", .kernel = "6.1", .tally = tally };

	if (baseline)
		baseline_compare(baseline, &(struct matrix){ 1, 1, &result });
	return 0;
}
