# Every layer above the base is made by this file. The image that it builds is
# thrown away, and the host's settings with it: only the files that the step
# changed are exported, and stacked on the parent with fixed times and owners.
ARG PARENT
FROM ${PARENT}
ARG OWNER
LABEL org.drydock.owner=${OWNER}
COPY . /build/
RUN ["bash", "/build/layer.sh"]
