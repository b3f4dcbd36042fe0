/* An empty library; loaded_libraries.hpp says what it is for. */
typedef int a_translation_unit_must_declare_something;
