#pragma once

// A server built against glibc before 2.26, as conda-forge's is, has headers that include this.
#include <locale.h>
