# From the repository's root:  docker build -f docker/Dockerfile -t streamrec .
FROM python:3.11-slim

# numba keys compiled code by processor. Naming one makes the code compiled here valid wherever
# the image runs. On x86-64 machines with AVX2, --build-arg CPU=x86-64-v3 gives faster kernels.
ARG CPU=generic
ENV NUMBA_CPU_NAME=$CPU \
    NUMBA_CPU_FEATURES="" \
    STREAMREC_CACHE=/opt/streamrec/cache \
    PATH=/opt/streamrec/bin:$PATH

# Such as --build-arg EXTRAS=camera.
ARG EXTRAS=""
RUN --mount=type=bind,target=/source,rw sh /source/docker/install.sh /source /opt/streamrec
RUN useradd --system --uid 10001 --user-group streamrec \
    && install -d -o streamrec -g streamrec /data

USER 10001:10001
WORKDIR /data
EXPOSE 5556/tcp 9000/udp
HEALTHCHECK --interval=15s --timeout=10s --start-period=20s CMD ["streamrec", "status"]
ENTRYPOINT ["streamrec"]
CMD ["serve", "/opt/streamrec/demo.npz", "--source", "udp://0.0.0.0:9000", \
     "--publish", "tcp://0.0.0.0:5556", "--data", "/data"]
