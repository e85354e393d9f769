// Only debug code has this. It comes before the back end's prelude, and needs nothing.

/// Text that a kernel composes for a fault's report. What doesn't fit is cut off.
template <int Bytes>
struct __kiln_message {
  __kiln_message& operator<<(const char* words) {
    while (*words != 0 && length + 1 < Bytes) text[length++] = *words++;
    text[length] = 0;
    return *this;
  }
  __kiln_message& operator<<(long number) {
    char digits[21];
    char* first = digits + 20;
    *first = 0;
    unsigned long rest = number < 0 ? 0 - static_cast<unsigned long>(number) : number;
    do {
      *--first = static_cast<char>('0' + rest % 10);
    } while ((rest /= 10) != 0);
    if (number < 0) *--first = '-';
    return *this << first;
  }

  int length = 0;
  char text[Bytes];
};
