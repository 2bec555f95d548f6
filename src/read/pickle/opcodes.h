#pragma once

#include <cstdint>
#include <string_view>

namespace stepscope {

// Those that only build data, as Python's pickletools lists them.
enum class PickleOpcode : std::uint8_t {
  kStop = 0x2E,
  kProto = 0x80,
  kFrame = 0x95,
  kMark = 0x28,
  kPop = 0x30,
  kPopMark = 0x31,
  kDup = 0x32,
  kNone = 0x4E,
  kTrue = 0x88,
  kFalse = 0x89,
  kBinInt1 = 0x4B,
  kBinInt2 = 0x4D,
  kBinInt = 0x4A,
  kLong1 = 0x8A,
  kLong4 = 0x8B,
  kBinFloat = 0x47,
  kShortBinUnicode = 0x8C,
  kShortBinBytes = 0x43,
  kShortBinString = 0x55,
  kBinUnicode = 0x58,
  kBinBytes = 0x42,
  kBinString = 0x54,
  kBinUnicode8 = 0x8D,
  kBinBytes8 = 0x8E,
  kByteArray8 = 0x96,
  kEmptyList = 0x5D,
  kEmptyTuple = 0x29,
  kEmptySet = 0x8F,
  kEmptyDict = 0x7D,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kTuple = 0x74,
  kList = 0x6C,
  kFrozenSet = 0x91,
  kDict = 0x64,
  kAppend = 0x61,
  kAppends = 0x65,
  kAddItems = 0x90,
  kSetItem = 0x73,
  kSetItems = 0x75,
  kMemoize = 0x94,
  kBinPut = 0x71,
  kLongBinPut = 0x72,
  kBinGet = 0x68,
  kLongBinGet = 0x6A,
};

// The name of one that imports, calls or fetches something. Empty for any other byte.
constexpr std::string_view RefusedOpcodeName(PickleOpcode opcode) {
  switch (static_cast<int>(opcode)) {
    case 0x97:
      return "NEXT_BUFFER";
    case 0x98:
      return "READONLY_BUFFER";
    case 0x82:
      return "EXT1";
    case 0x83:
      return "EXT2";
    case 0x84:
      return "EXT4";
    case 0x63:
      return "GLOBAL";
    case 0x93:
      return "STACK_GLOBAL";
    case 0x52:
      return "REDUCE";
    case 0x62:
      return "BUILD";
    case 0x69:
      return "INST";
    case 0x6F:
      return "OBJ";
    case 0x81:
      return "NEWOBJ";
    case 0x92:
      return "NEWOBJ_EX";
    case 0x50:
      return "PERSID";
    case 0x51:
      return "BINPERSID";
    default:
      return {};
  }
}

}  // namespace stepscope
