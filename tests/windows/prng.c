// Rust's standard library imports ProcessPrng from bcryptprimitives.dll, which Debian 12's Wine 8.0 lacks.

#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T length) { return RtlGenRandom(data, (ULONG)length); }
