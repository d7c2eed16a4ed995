# The CPU's image:  docker build -t enginebench .  and then  docker run --rm enginebench doctor
ARG BASE=debian:12-slim

FROM $BASE AS build
COPY . /src
RUN /src/tools/package.sh /packages

FROM $BASE
COPY --from=build /packages/enginebench_*.deb /tmp/
RUN apt-get update \
  && apt-get install -y --no-install-recommends /tmp/enginebench_*.deb \
  && rm -rf /tmp/*.deb /var/lib/apt/lists/*
ENTRYPOINT ["enginebench"]
