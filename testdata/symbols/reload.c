// Loads each library in turn, calls its "known", and unloads it, so that all get the same addresses.
#include <dlfcn.h>

int main(int argc, char **argv) {
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		if (!library || ((int (*)(int, char **))dlsym(library, "known"))(1, argv))
			return 1;
		dlclose(library);
	}
	return 0;
}
