// Prints the name and the codes of every event that libpfm4 has for the PMU
// named in LIBPFM_FORCE_PMU, one for each unit mask. Build with -lpfm.
#include <inttypes.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print(const char *pmu, const char *event, const char *mask) {
	char name[512];
	uint64_t codes[8] = {0};
	pfm_pmu_encode_arg_t arg = {.size = sizeof arg, .codes = codes, .count = 8};
	snprintf(name, sizeof name, "%s::%s%s%s", pmu, event, mask ? ":" : "", mask ? mask : "");
	if (pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_NONE, &arg) != PFM_SUCCESS)
		return;
	// The kernel sets the user, kernel, interrupt and enable bits by itself.
	uint64_t config = codes[0] & ~(uint64_t)0x530000;
	printf("%s%s%s %#" PRIx64 " %#" PRIx64 "\n", event, mask ? "." : "", mask ? mask : "", config, codes[1]);
}

int main(void) {
	const char *wanted = getenv("LIBPFM_FORCE_PMU");
	if (!wanted || pfm_initialize() != PFM_SUCCESS)
		return 2;
	int id;
	pfm_for_all_pmus(id) {
		pfm_pmu_info_t pmu = {.size = sizeof pmu};
		if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present || strcmp(pmu.name, wanted) != 0)
			continue;
		for (int e = pmu.first_event; e != -1; e = pfm_get_event_next(e)) {
			pfm_event_info_t event = {.size = sizeof event};
			if (pfm_get_event_info(e, PFM_OS_NONE, &event) != PFM_SUCCESS)
				return 2;
			print(pmu.name, event.name, NULL);
			for (int a = 0; a < event.nattrs; a++) {
				pfm_event_attr_info_t attr = {.size = sizeof attr};
				if (pfm_get_event_attr_info(e, a, PFM_OS_NONE, &attr) == PFM_SUCCESS && attr.type == PFM_ATTR_UMASK)
					print(pmu.name, event.name, attr.name);
			}
		}
		return 0;
	}
	fprintf(stderr, "libpfm4 has no PMU %s\n", wanted);
	return 1;
}
