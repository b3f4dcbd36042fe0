libweft_la_SOURCES += \
  %D%/cards.cpp \
  %D%/cards.hpp \
  %D%/cores.cpp \
  %D%/cores.hpp \
  %D%/distance.cpp \
  %D%/distance.hpp \
  %D%/exchange.cpp \
  %D%/exchange.hpp \
  %D%/hosts.cpp \
  %D%/hosts.hpp \
  %D%/local_socket.cpp \
  %D%/local_socket.hpp \
  %D%/losses.cpp \
  %D%/losses.hpp \
  %D%/mapping.hpp \
  %D%/neighbours.cpp \
  %D%/neighbours.hpp \
  %D%/preconnect.cpp \
  %D%/preconnect.hpp \
  %D%/routes.cpp \
  %D%/routes.hpp \
  %D%/segments.cpp \
  %D%/segments.hpp \
  %D%/startup_warnings.cpp \
  %D%/startup_warnings.hpp
