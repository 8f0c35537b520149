// Windows' own header, and its spelling of text.
#pragma once

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <string>

namespace packcall {

inline std::wstring widen(const std::string& utf8) {
  std::wstring wide(utf8.size(), L'\0');
  int size = static_cast<int>(utf8.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, utf8.data(), size, wide.data(), size));
  return wide;
}

inline std::string narrow(const wchar_t* wide, DWORD length) {
  std::string utf8(3 * size_t{length}, '\0');
  int size = static_cast<int>(length);
  utf8.resize(WideCharToMultiByte(CP_UTF8, 0, wide, size, utf8.data(), 3 * size, nullptr, nullptr));
  return utf8;
}

}  // namespace packcall
