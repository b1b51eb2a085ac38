// A stand-in for WebKit: its names and signatures, with known draws and delays.
#include <array>
#include <unistd.h>

#define REAL __attribute__((noipa))

namespace WTF {
template <typename E> struct OptionSet { unsigned short bits; };
}

namespace WebCore {

struct FloatRect { float x, y, width, height; };
struct IntSize { int width, height; };
struct BitmapTexture {};
struct TransformationMatrix {};
struct RenderLayer {};
enum class TextureMapperFlags : unsigned short {};
enum class CompositingUpdateType : unsigned char { AfterLayout };
using Flags = WTF::OptionSet<TextureMapperFlags>;

struct TextureMapper {
    void drawTexture(const BitmapTexture&, const FloatRect&, const TransformationMatrix&, float opacity);
    void drawTexture(unsigned texture, Flags, const FloatRect&, const TransformationMatrix&, float opacity);
    // Later versions of WebKit put flags before this one's rectangle. The float takes no integer register.
#ifdef LATER
#define YUV_PARAMETERS const std::array<unsigned, 2>&, bool, const std::array<float, 16>&, float, Flags, const FloatRect&
#define YUV_ARGUMENTS(rect) {}, false, {}, 1, {}, rect
#else
#define YUV_PARAMETERS const std::array<unsigned, 2>&, bool, const std::array<float, 16>&, const FloatRect&
#define YUV_ARGUMENTS(rect) {}, false, {}, rect
#endif
    void drawTextureSemiPlanarYUV(YUV_PARAMETERS);
};
REAL void TextureMapper::drawTexture(const BitmapTexture&, const FloatRect&, const TransformationMatrix&, float) {}
REAL void TextureMapper::drawTexture(unsigned, Flags, const FloatRect&, const TransformationMatrix&, float) {}
REAL void TextureMapper::drawTextureSemiPlanarYUV(YUV_PARAMETERS) {}

struct BitmapTexturePool { void acquireTexture(const IntSize&, Flags); };
REAL void BitmapTexturePool::acquireTexture(const IntSize&, Flags) {}

struct Document {
    enum class ResolveStyleType : bool { Normal, Rebuild };
    void resolveStyle(ResolveStyleType);
    void updateIntersectionObservations();
};
// A rebuild re-enters, and takes 2 ms in all.
REAL void Document::resolveStyle(ResolveStyleType type) {
    if (type == ResolveStyleType::Rebuild)
        resolveStyle(ResolveStyleType::Normal);
    usleep(1000);
}
REAL void Document::updateIntersectionObservations() {}

struct RenderLayerCompositor { bool updateCompositingLayers(CompositingUpdateType, RenderLayer*); };
REAL bool RenderLayerCompositor::updateCompositingLayers(CompositingUpdateType, RenderLayer*) { return true; }

struct LocalFrameViewLayoutContext { void performLayout(bool); };
REAL void LocalFrameViewLayoutContext::performLayout(bool) {
    RenderLayerCompositor().updateCompositingLayers(CompositingUpdateType::AfterLayout, nullptr);
    usleep(1000);
}

struct Page {
    void updateRendering();
    void doAfterUpdateRendering();
};
REAL void Page::doAfterUpdateRendering() {}
REAL void Page::updateRendering() {
    Document document;
    document.resolveStyle(Document::ResolveStyleType::Rebuild);
    LocalFrameViewLayoutContext().performLayout(false);
    LocalFrameViewLayoutContext().performLayout(true);
    document.updateIntersectionObservations();
    doAfterUpdateRendering();
}

} // namespace WebCore

namespace WebKit {
using namespace WebCore;

struct AcceleratedSurface {
    void didRenderFrame();
    void frameDone();
};
REAL void AcceleratedSurface::didRenderFrame() {}
REAL void AcceleratedSurface::frameDone() {}

struct ThreadedCompositor { void renderLayerTree(); };
REAL void ThreadedCompositor::renderLayerTree() {
    TextureMapper mapper;
    BitmapTexturePool().acquireTexture({640, 480}, {});
    for (int i = 0; i < 3; i++)
        mapper.drawTexture(BitmapTexture(), {1, 2, 500, 250}, {}, 1);
    mapper.drawTexture(BitmapTexture(), {3, 4, 1000, 124.75}, {}, 1);
    mapper.drawTexture(7, {}, {5, 6, 100, 200}, {}, 1);
    mapper.drawTexture(8, {}, {5, 6, 100, 300}, {}, 1);
    mapper.drawTextureSemiPlanarYUV(YUV_ARGUMENTS((FloatRect{7, 8, 2000, 1000})));
    usleep(3000);
    AcceleratedSurface().didRenderFrame();
}

} // namespace WebKit

// A frame paints for 3 ms, is done 2 ms later, and then 4 ms of phases follow.
extern "C" __attribute__((visibility("default"))) void animate(int frames) {
    for (int i = 0; i < frames; i++) {
        WebKit::ThreadedCompositor().renderLayerTree();
        usleep(2000);
        WebKit::AcceleratedSurface().frameDone();
        WebCore::Page().updateRendering();
    }
}
